#include "harness/emulator/runtime/device.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>

#include "harness/core/random.hpp"
#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/runtime/clusters.hpp"
#include "harness/emulator/runtime/control.hpp"
#include "harness/emulator/runtime/report.hpp"
#include "harness/support/os/files.hpp"
#include "harness/toolchain/resources/occupancy.hpp"

namespace warpmark::emulator {
namespace {

Device* the_device = nullptr;  // never destroyed at exit: a program's own destructors may still free memory
struct sigaction earlier_segv_action;

void on_bad_address(int signal, siginfo_t* info, void* /*context*/) {
  if (the_device->memory.is_device_address(reinterpret_cast<std::uintptr_t>(info->si_addr)))
    os::write_all(STDERR_FILENO, "emulator: the host touched device memory; copy it with cudaMemcpy\n");
  // Returning repeats the access, now with the program's own handler.
  ::sigaction(signal, &earlier_segv_action, nullptr);
  if (info->si_code <= 0) std::raise(signal);  // it was sent, and so would not recur
}

void catch_bad_addresses() {
  struct sigaction action{};
  action.sa_sigaction = on_bad_address;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigaction(SIGSEGV, &action, &earlier_segv_action);
}

bool within(const Extent& size, const Extent& limit) {
  return size[0] - 1 < limit[0] && size[1] - 1 < limit[1] && size[2] - 1 < limit[2];  // 0 wraps round
}

}  // namespace

void reset(const Settings& settings) {
  const bool is_first = the_device == nullptr;
  if (!is_first) the_device->report_counts();
  delete std::exchange(the_device, new Device(settings));
  if (is_first) catch_bad_addresses();
}

bool Device::exists() { return the_device != nullptr; }

Device& Device::instance() {
  if (the_device == nullptr) {
    const char* text = std::getenv("WARPMARK_EMULATOR");
    try {
      reset(Settings::parse(text != nullptr ? text : ""));
    } catch (const std::invalid_argument& error) {
      throw Fault{cudaErrorInitializationError, fmt::format("WARPMARK_EMULATOR: {}", error.what())};
    }
  }
  return *the_device;
}

void* Device::allocate(std::size_t bytes, Allocation::Kind kind) {
  streams.forbid_in_capture("allocating memory");
  if (kind != Allocation::Kind::pinned && ++allocations_ == settings.fail_allocation)
    throw Fault{cudaErrorMemoryAllocation, fmt::format("injected at allocation {}", allocations_)};
  if (bytes == 0) return nullptr;
  const Allocation* allocation = memory.allocate(bytes, kind);
  if (allocation == nullptr)
    throw Fault{cudaErrorMemoryAllocation, fmt::format("no room for {} more bytes", bytes)};
  return std::bit_cast<void*>(allocation->address);
}

int Device::blocks_per_sm(const Program& program, std::uint64_t threads,
                          std::size_t dynamic_shared_bytes) const {
  if (threads == 0 || threads > kMaxThreadsPerBlock ||
      dynamic_shared_bytes > shared_bytes_limit(settings.arch))
    return 0;
  const resources::Demand demand{static_cast<int>(threads), kSupposedRegisters,
                                 static_cast<int>(program.static_shared_bytes + dynamic_shared_bytes)};
  return resources::occupancy(static_cast<int>(settings.arch), demand)
      .value_or(resources::Occupancy{})
      .blocks_per_sm;
}

std::optional<Fault> Device::fault_in(const Launch& launch, const Kernel& kernel) const {
  const ptx::Function& function = *launch.program->kernel;
  const std::uint64_t threads = volume(launch.block);
  if (!within(launch.grid, kMaxGridSize) || !within(launch.block, kMaxBlockSize) ||
      threads > kMaxThreadsPerBlock) {
    return Fault{cudaErrorInvalidConfiguration,
                 fmt::format("a grid of {} blocks of {} threads is empty or too large", text_of(launch.grid),
                             text_of(launch.block))};
  }
  if (function.most_threads != 0 && threads > function.most_threads) {
    return Fault{cudaErrorInvalidValue,
                 fmt::format("a block has {} threads, and its __launch_bounds__ allow {}", threads,
                             function.most_threads)};
  }
  if (function.required_block && *function.required_block != launch.block) {
    return Fault{cudaErrorInvalidValue,
                 fmt::format("a block has {} threads, and it requires {}", text_of(launch.block),
                             text_of(*function.required_block))};
  }
  if (launch.dynamic_shared_bytes > kernel.dynamic_shared_limit) {
    return Fault{
        cudaErrorInvalidValue,
        fmt::format("it is given {} bytes of dynamic shared memory, and may have {}; ask for more with "
                    "cudaFuncSetAttribute or allow_dynamic_shared()",
                    launch.dynamic_shared_bytes, kernel.dynamic_shared_limit)};
  }
  const std::uint64_t resident =
      settings.sms * blocks_per_sm(*launch.program, threads, launch.dynamic_shared_bytes);
  if (launch.is_cooperative && volume(launch.grid) > resident) {
    return Fault{cudaErrorCooperativeLaunchTooLarge,
                 fmt::format("a cooperative grid has {} blocks, and {} fit on the GPU at once",
                             volume(launch.grid), resident)};
  }
  return fault_in_clusters(launch, kernel, settings.arch, resident);
}

void Device::submit(const void* host_function, Launch launch, void** arguments, cudaStream_t stream) {
  Kernel& kernel = loader.kernel(host_function);
  const Program& program = *(launch.program = kernel.program.get());
  if (!launch.cluster) launch.cluster = program.kernel->required_cluster;
  // No fault of the program's, so no finding.
  if (launch.is_cooperative && volume(launch.grid) > settings.cooperative_blocks)
    throw Fault{cudaErrorCooperativeLaunchTooLarge,
                "the grid has more blocks than cooperative-blocks allows"};
  if (const std::optional<Fault> fault = fault_in(launch, kernel)) {
    const SourceLine& source = program.instructions[program.routines.back().entry].source;
    const Finding finding = weigh(
        {Finding::Kind::launch, program.name, std::string(source.file), source.line, "", fault->detail});
    report({Event::Kind::finding, "", finding});
    throw Fault{fault->status, finding.text()};
  }
  launch.parameters.resize(program.parameter_bytes);
  for (std::size_t i = 0; i < program.parameters.size(); ++i) {
    require(arguments != nullptr && arguments[i] != nullptr, "an argument of the kernel is missing");
    std::memcpy(launch.parameters.data() + program.parameters[i].offset, arguments[i],
                program.parameters[i].bytes);
  }
  streams.submit(
      {cudaGraphNodeTypeKernel, [this, &kernel, launch = std::move(launch)] { run(launch, kernel.counter); }},
      stream);
}

void Device::show_progress(const Launch& launch, Clock::time_point start, std::uint64_t blocks_done) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (now - progress_shown_ < (progress_lines_ < 3 ? 5s : 30s)) return;
  ++progress_lines_;
  progress_shown_ = now;
  const std::uint64_t blocks = volume(launch.grid);
  std::string text = fmt::format("emulating launch {}, {}", launches_, launch.program->name);
  const bool is_long = now - start > 1s;
  if (is_long) text += fmt::format(": {} of {} blocks", blocks_done, blocks);
  if (is_long && blocks_done > 0) {
    const std::chrono::duration<double> left =
        (now - start) * (static_cast<double>(blocks) / static_cast<double>(blocks_done) - 1);
    const auto [unit, seconds] = left > 2h     ? std::pair("h", 3600)
                                 : left > 2min ? std::pair("min", 60)
                                               : std::pair("s", 1);
    text += fmt::format(", about {:.0f} {} left of this launch", std::ceil(left.count() / seconds), unit);
  }
  report({Event::Kind::progress, text});
}

void Device::run(const Launch& launch, Counter& counter) {
  ++activity.launches;
  if (++launches_ == settings.fail_launch) {
    conclude({.abort = Abort{Abort::Cause::failure, fmt::format("kernel {}: injected at launch {}",
                                                                launch.program->name, launches_)}});
  }
  if (launches_ == settings.crash_launch) std::abort();
  while (launches_ == settings.hang_launch) ::pause();

  const int per_sm = blocks_per_sm(*launch.program, volume(launch.block), launch.dynamic_shared_bytes);
  const Rules rules{static_cast<int>(settings.arch),
                    settings.sms,
                    settings.sms * std::max(per_sm, 1),
                    Random(settings.seed * 1000003 + launches_).next(),
                    settings.suppressions,
                    [&, start = Clock::now()](std::uint64_t done) {
                      show_progress(launch, start, done);
                      return true;
                    }};
  Launch prepared = launch;
  Allocation* workspace = launch.is_cooperative ? memory.allocate(64, Allocation::Kind::device) : nullptr;
  if (workspace != nullptr) {
    workspace->fill(0, workspace->bytes, 0);
    workspace->label = "the grid's barrier";
    prepared.workspace = workspace->address;
  }
  const Outcome outcome = execute(prepared, memory, rules, counter);
  if (workspace != nullptr) memory.release(*workspace);
  report({Event::Kind::launch, launch.program->name});
  if (outcome.abort) report({Event::Kind::abort, outcome.abort->message, {.kernel = launch.program->name}});
  conclude(outcome);
}

void Device::report_counts() {
  if (!is_reporting() || process_ != ::getpid()) return;
  for (auto& [key, kernel] : loader.kernels()) {
    if (std::optional<KernelCounts> counts =
            kernel.program ? kernel.counter.take(*kernel.program) : std::nullopt)
      report({.kind = Event::Kind::counts, .counts = {*counts}, .code = kernel.code});
  }
}

Finding Device::weigh(Finding finding) const {
  finding.is_suppressed =
      std::ranges::any_of(settings.suppressions, [&](const Suppression& s) { return s.covers(finding); });
  return finding;
}

void Device::conclude(const Outcome& outcome) {
  std::fwrite(outcome.printed.data(), 1, outcome.printed.size(), stdout);
  for (const Finding& finding : outcome.findings) report({Event::Kind::finding, "", finding});
  const auto first = std::ranges::find(outcome.findings, false, &Finding::is_suppressed);
  if (outcome.abort) {
    constexpr std::array kStatuses{cudaErrorIllegalAddress, cudaErrorMisalignedAddress,
                                   cudaErrorLaunchFailure, cudaErrorAssert, cudaErrorLaunchFailure};
    sticky_fault = {kStatuses.at(static_cast<std::size_t>(outcome.abort->cause)), outcome.abort->message};
    if (outcome.abort->cause == Abort::Cause::assertion) fmt::print(stderr, "{}\n", outcome.abort->message);
  } else if (first != outcome.findings.end() && !is_reporting()) {
    sticky_fault = {cudaErrorLaunchFailure, first->text()};
  }
  if (sticky_fault) throw Fault(*sticky_fault);
}

}  // namespace warpmark::emulator
