#include "harness/emulator/runtime/binaries.hpp"

#include <fmt/core.h>

#include <cstring>

#include "harness/core/error.hpp"
#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/runtime/fault.hpp"
#include "harness/emulator/runtime/report.hpp"
#include "harness/support/os/files.hpp"
#include "harness/toolchain/binary/fatbin.hpp"
#include "harness/toolchain/resources/compiler_output.hpp"

namespace warpmark::emulator {
namespace {

/// As in the toolkit's fatbinary_section.h.
struct Wrapper {
  int magic, version;
  const void* container;
  const void* const* linked;  // in version 2, the containers that were linked; the last is null
};

toolchain::EmbeddedPtx ptx_for(const void* container, int arch) {
  const std::vector<toolchain::EmbeddedPtx> all = toolchain::embedded_ptx(container);
  const toolchain::EmbeddedPtx* best = nullptr;
  int oldest = 1000;
  for (const toolchain::EmbeddedPtx& each : all) {
    const int target = each.entry.target.arch.number;
    const bool runs = each.entry.target.suffix == Suffix::none ? target <= arch : target == arch;
    // -arch=sm_90a makes plain compute_90 too, in which the kernels that need wgmma are left empty.
    const auto rank = [](const toolchain::EmbeddedPtx& ptx) {
      return std::pair(ptx.entry.target.arch.number, ptx.entry.target.suffix != Suffix::none);
    };
    if (runs && (best == nullptr || rank(each) > rank(*best))) best = &each;
    oldest = std::min(oldest, target);
  }
  if (best != nullptr) return *best;
  const std::string remedy = fmt::format("build it with -gencode arch=compute_{0},code=compute_{0}", arch);
  if (all.empty()) throw Refusal("it was built with machine code alone, and no PTX; " + remedy);
  throw Refusal(fmt::format("its PTX is for sm_{0}, and sm_{1} is emulated; emulate sm_{0}, or {2}", oldest,
                            arch, remedy));
}

const Registered& registered(const void* host_address, cudaError_t otherwise) {
  const auto found = registry().find(host_address);
  require(found != registry().end(), "the address is not that of a kernel or a __device__ variable",
          otherwise);
  return found->second;
}

}  // namespace

std::map<const void*, Registered>& registry() {
  static auto& all = *new std::map<const void*, Registered>;
  return all;
}

const Image& Loader::image(const Binary& binary) {
  std::unique_ptr<Image>& loaded = images_[&binary];
  if (loaded) return *loaded;
  const auto& wrapper = *static_cast<const Wrapper*>(binary.wrapper);
  const auto arch = static_cast<int>(settings_.arch);
  std::vector<std::string> texts;
  std::uint64_t code = 0;
  try {
    if (wrapper.version != 2) {
      const toolchain::EmbeddedPtx ptx = ptx_for(wrapper.container, arch);
      texts.push_back(ptx.text());
      if (is_reporting()) {
        code = std::hash<std::string>{}(ptx.options + texts[0]);
        Event event{Event::Kind::code, texts[0]};
        event.code = code;
        event.options = ptx.options;
        report(event);
      }
    }
    for (const void* const* each = wrapper.linked; wrapper.version == 2 && *each != nullptr; ++each) {
      try {
        texts.push_back(ptx_for(*each, arch).text());
      } catch (const Refusal& refusal) {  // it may never be needed, as the toolkit's libcudadevrt is not
        left_out_.try_emplace(&binary, refusal.what());
      }
    }
  } catch (const toolchain::Refusal& refusal) {
    throw Refusal(fmt::format("its GPU code {}; {}", refusal.what(), refusal.remedy));
  }
  loaded = std::make_unique<Image>(std::move(texts), memory_);
  codes_[loaded.get()] = code;
  for (const auto& [pointer, symbol] : binary.managed) {
    if (const Image::Symbol* found = loaded->find(symbol))
      std::memcpy(pointer, &found->address, sizeof *pointer);
  }
  return *loaded;
}

std::pair<const Image*, const ptx::Function*> Loader::replacement(const std::string& symbol) {
  if (settings_.ptx_file.empty()) return {};
  try {
    if (!replacements_)
      replacements_ =
          std::make_unique<Image>(std::vector{os::read_file(settings_.ptx_file, 1U << 30U)}, memory_);
  } catch (const InputError& error) {
    throw Refusal(error.what());
  }
  const std::string name = resources::kernel_name(symbol);
  for (const ptx::Function& function : replacements_->modules().front().functions) {
    if (function.is_kernel && resources::kernel_name(std::string(function.name)) == name)
      return {replacements_.get(), &function};
  }
  return {};
}

Kernel& Loader::kernel(const void* host_function) {
  const auto& [binary, symbol] = registered(host_function, cudaErrorInvalidDeviceFunction);
  Kernel& kernel = kernels_[{binary, host_function}];
  if (kernel.program) return kernel;
  try {
    auto [home, function] = replacement(symbol);
    if (function == nullptr) {
      home = &image(*binary);
      const Image::Symbol* found = home->find(symbol);
      function = found != nullptr ? found->function : nullptr;
    }
    if (function == nullptr || !function->is_kernel)
      throw Refusal(left_out_.contains(binary) ? left_out_.at(binary) : "the program's PTX does not have it");
    kernel.program = build_program(*home, *function, static_cast<int>(settings_.arch));
    kernel.ptx_arch = home->module_of(*function).target;
    kernel.code = codes_[home];
  } catch (const Refusal& refusal) {
    const std::string_view cause = refusal.what();
    throw Refusal(
        fmt::format("the kernel {} cannot be emulated: {}{}", resources::kernel_name(symbol), cause,
                    cause.find("; ") == std::string_view::npos ? "; run this kernel on a GPU" : ""));
  }
  kernel.dynamic_shared_limit =
      kSharedWithoutOptIn - std::min<std::size_t>(kernel.program->static_shared_bytes, kSharedWithoutOptIn);
  return kernel;
}

Allocation& Loader::variable(const void* host_variable) {
  if (Allocation* managed = memory_.find(host_variable); managed != nullptr && managed->is_variable)
    return *managed;
  const auto& [binary, symbol] = registered(host_variable, cudaErrorInvalidSymbol);
  try {
    const Image::Symbol* found = image(*binary).find(symbol);
    Allocation* allocation = found != nullptr ? memory_.find(found->address) : nullptr;
    if (allocation == nullptr && left_out_.contains(binary)) throw Refusal(left_out_.at(binary));
    require(allocation != nullptr, "the program's PTX has no such variable", cudaErrorInvalidSymbol);
    return *allocation;
  } catch (const Refusal& refusal) {
    throw Refusal(
        fmt::format("the variable {} cannot be emulated: {}", resources::demangled(symbol), refusal.what()));
  }
}

}  // namespace warpmark::emulator
