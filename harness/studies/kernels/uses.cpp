#include "harness/studies/kernels/uses.hpp"

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/studies/kernels/project.hpp"
#include "harness/support/arch/arch.hpp"
#include "harness/support/os/temporary.hpp"
#include "harness/toolchain/resources/inventory.hpp"
#include "harness/toolchain/resources/machine_code.hpp"

namespace warpmark::kernels_study {
namespace {

using resources::Assembled;
using results::KernelUse;

/// Occupancy is that of the real launch, whether or not the kernel has launch bounds.
void add_resources(const KernelCounts& kernel, const Assembled& code, KernelUse& use) {
  const int shared_bytes = code.shared_bytes + static_cast<int>(kernel.dynamic_shared_bytes);
  use.figures = {{"registers", code.registers},
                 {"spill_bytes", code.spill_store_bytes + code.spill_load_bytes},
                 {"stack_bytes", code.stack_bytes},
                 {"shared_bytes", shared_bytes}};
  if (const auto fit =
          resources::occupancy(kernel.arch, {static_cast<int>(kernel.threads), code.registers, shared_bytes}))
    use.figures["occupancy"] = fit->fraction;
}

/// `assembled` is by kernel_name(), with static shared memory alone.
std::vector<KernelUse> uses_of(const std::vector<KernelCounts>& counts,
                               const std::map<std::string, Assembled>& assembled,
                               const std::filesystem::path& binary) {
  std::vector<std::string> symbols;
  for (const KernelCounts& kernel : counts) {
    if (!kernel.shared_widths.empty() && assembled.contains(kernel.name))
      symbols.push_back(assembled.at(kernel.name).symbol);
  }
  const auto machine = resources::shared_widths_in(binary, counts.front().arch, symbols);
  std::map<std::string, std::string> paths;
  std::vector<KernelUse> uses;
  for (const KernelCounts& kernel : counts) {
    KernelUse& use = uses.emplace_back(KernelUse{kernel.name, Arch{kernel.arch}.name()});
    if (assembled.contains(kernel.name)) add_resources(kernel, assembled.at(kernel.name), use);
    use.counted = {.launches = kernel.launches};
    if (machine.contains(kernel.name))
      use.counted->shared_confirmed = resources::widths_agree(kernel.shared_widths, machine.at(kernel.name));
    for (const auto& [place, line] : kernel.lines) {
      if (!paths.contains(place.first)) paths[place.first] = project_path(place.first);
      use.counted->lines[{paths[place.first], place.second}] += line;
    }
  }
  return uses;
}

}  // namespace

std::vector<KernelUse> uses_from_build(const std::vector<KernelCounts>& counts,
                                       const std::filesystem::path& records,
                                       const std::filesystem::path& binary) {
  if (counts.empty()) return {};
  std::map<std::string, Assembled> assembled;
  try {
    for (const resources::Kernel& kernel : resources::inventory(records)) {
      const std::string arch = Arch{counts.front().arch}.name();
      if (kernel.code.arch != arch && kernel.code.arch != arch + 'a') continue;
      (assembled[kernel.name] = kernel.code).shared_bytes -= kernel.declared_dynamic_bytes;
    }
  } catch (const UnavailableError&) {  // it was built as PTX alone
    assembled.clear();
  }
  return uses_of(counts, assembled, binary);
}

std::vector<KernelUse> uses_from_ptx(const std::vector<KernelCounts>& counts, const std::string& ptx,
                                     const std::string& options) {
  if (counts.empty()) return {};
  if (ptx.empty()) return uses_of(counts, {}, {});
  const os::TemporaryFolder folder;
  const std::filesystem::path cubin = folder.path() / "kernels.cubin";
  std::vector<std::string> symbols;
  std::ranges::transform(counts, std::back_inserter(symbols), &KernelCounts::symbol);
  std::map<std::string, Assembled> assembled;
  for (const Assembled& code : resources::assemble(ptx, options, counts.front().arch, symbols, cubin))
    assembled[resources::kernel_name(code.symbol)] = code;
  return uses_of(counts, assembled, cubin);
}

}  // namespace warpmark::kernels_study
