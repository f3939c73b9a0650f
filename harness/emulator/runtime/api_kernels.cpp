// Launches, and the undocumented calls by which nvcc's generated code registers kernels and makes them.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <list>

#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/runtime/clusters.hpp"
#include "harness/emulator/runtime/device.hpp"
#include "harness/emulator/runtime/report.hpp"

using namespace warpmark::emulator;

namespace {

struct Configuration {
  dim3 grid, block;
  std::size_t shared_bytes;
  cudaStream_t stream;
};

// A stack, since working out the arguments of one <<<>>> may launch another.
thread_local std::array<Configuration, 16> configurations;
thread_local std::size_t configured = 0;

Launch launch_of(const Configuration& how, bool is_cooperative) {
  return {
      .grid = {how.grid.x, how.grid.y, how.grid.z},
      .block = {how.block.x, how.block.y, how.block.z},
      .dynamic_shared_bytes = static_cast<std::uint32_t>(std::min<std::size_t>(how.shared_bytes, UINT32_MAX)),
      .is_cooperative = is_cooperative};
}

Launch launch_of(const cudaLaunchConfig_t& config) {
  // Kernels run in order here, which is one of the ways that programmatic serialisation allows.
  constexpr std::array kHints{cudaLaunchAttributeIgnore, cudaLaunchAttributeAccessPolicyWindow,
                              cudaLaunchAttributePriority,
                              cudaLaunchAttributeClusterSchedulingPolicyPreference,
                              cudaLaunchAttributeProgrammaticStreamSerialization};
  Launch launch = launch_of({config.gridDim, config.blockDim, config.dynamicSmemBytes}, false);
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == cudaLaunchAttributeCooperative) {
      launch.is_cooperative = attribute.val.cooperative != 0;
    } else if (attribute.id == cudaLaunchAttributeClusterDimension) {
      launch.cluster = {attribute.val.clusterDim.x, attribute.val.clusterDim.y, attribute.val.clusterDim.z};
    } else if (std::ranges::count(kHints, attribute.id) == 0) {
      throw Refusal(fmt::format("cudaLaunchKernelEx's attribute {} is not emulated; launch without it",
                                static_cast<int>(attribute.id)));
    }
  }
  return launch;
}

cudaError_t launch(const void* kernel, const Configuration& how, void** arguments, bool is_cooperative) {
  return call(
      [&](Device& device) { device.submit(kernel, launch_of(how, is_cooperative), arguments, how.stream); });
}

std::uint64_t resident_blocks(const Device& device, const Kernel& kernel, const Launch& launch) {
  return device.settings.sms *
         device.blocks_per_sm(*kernel.program, volume(launch.block), launch.dynamic_shared_bytes);
}

void enrol(Binary* binary, const void* host_address, const char* symbol) {
  const std::scoped_lock lock(api_mutex());
  registry()[host_address] = {binary, symbol};
}

/// The loader hands us the calls of a program of any version, whose structs may not be ours.
void refuse_other_runtimes() {
  constexpr int kMajor = CUDART_VERSION / 1000;
  for (int major = kMajor - 2; major <= kMajor + 2; ++major) {
    const std::string library = fmt::format("libcudart.so.{}{}", major, major == 11 ? ".0" : "");
    if (major == kMajor || ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) continue;
    refuse_program(
        fmt::format("the program uses {}, and this emulator is for CUDA {}; build both with one toolkit",
                    library, kMajor));
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are NVIDIA's
extern "C" {

Binary* __cudaRegisterFatBinary(const void* wrapper) {
  static auto& binaries = *new std::list<Binary>;
  if (is_reporting()) refuse_other_runtimes();
  const std::scoped_lock lock(api_mutex());
  return &binaries.emplace_back(Binary{wrapper});
}

void __cudaRegisterFatBinaryEnd(Binary* /*binary*/) {}

/// A kernel that nothing waited for may still have findings.
void __cudaUnregisterFatBinary(Binary* binary) {
  const std::scoped_lock lock(api_mutex());
  if (is_reporting() && Device::exists()) {
    static_cast<void>(cudaDeviceSynchronize());
    Device::instance().report_counts();
  }
  std::erase_if(registry(), [=](const auto& entry) { return entry.second.binary == binary; });
}

// These three have further parameters, which say nothing that the PTX does not.
void __cudaRegisterFunction(Binary* binary, const void* host_function, char* /*unused*/, const char* symbol) {
  enrol(binary, host_function, symbol);
}

void __cudaRegisterVar(Binary* binary, const void* host_variable, char* /*unused*/, const char* symbol) {
  enrol(binary, host_variable, symbol);
}

void __cudaRegisterManagedVar(Binary* binary, void** host_pointer, char* /*unused*/, const char* symbol) {
  binary->managed.emplace_back(host_pointer, symbol);
}

/// Comes before the host first touches a __managed__ variable.
char __cudaInitModule(Binary* binary) {
  return call([&](Device& device) { device.loader.image(*binary); }) == cudaSuccess ? 1 : 0;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  configurations.at(configured++) = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  if (configured == 0) return cudaErrorMissingConfiguration;
  const Configuration& top = configurations.at(--configured);
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(top.grid, top.block, top.shared_bytes, top.stream);
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* host_function) {
  *handle = host_function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return launch(handle, {grid, block, shared_bytes, stream}, arguments, false);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return launch(kernel, {grid, block, shared_bytes, stream}, arguments, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_bytes, cudaStream_t stream) {
  return launch(kernel, {grid, block, shared_bytes, stream}, arguments, true);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  return call([&](Device& device) { device.submit(kernel, launch_of(*config), arguments, config->stream); });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return call([&](Device& device) {
    Kernel& kernel = device.loader.kernel(function);
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout ||
        attribute == cudaFuncAttributeClusterSchedulingPolicyPreference)
      return;
    if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
      kernel.allows_large_clusters = value != 0;
      return;
    }
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
      throw Refusal(fmt::format(
          "cudaFuncSetAttribute's attribute {} is not emulated; give a cluster's size at the launch",
          static_cast<int>(attribute)));
    const std::size_t limit = shared_bytes_limit(device.settings.arch);
    if (static_cast<std::size_t>(value) > limit - kernel.program->static_shared_bytes) {
      throw Fault{cudaErrorInvalidValue, fmt::format("sm_{} gives a block at most {} bytes of shared memory",
                                                     device.settings.arch, limit)};
    }
    kernel.dynamic_shared_limit = value;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return call([&](Device& device) {
    const Kernel& kernel = device.loader.kernel(function);
    const std::uint64_t bound = kernel.program->kernel->most_threads;
    *attributes = {};
    attributes->sharedSizeBytes = kernel.program->static_shared_bytes;
    attributes->localSizeBytes = kernel.program->routines.back().frame_bytes;
    attributes->maxThreadsPerBlock = static_cast<int>(bound != 0 ? bound : kMaxThreadsPerBlock);
    attributes->numRegs = Device::kSupposedRegisters;
    attributes->ptxVersion = kernel.ptx_arch;
    attributes->binaryVersion = static_cast<int>(device.settings.arch);
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(kernel.dynamic_shared_limit);
    attributes->preferredShmemCarveout = -1;
    const Extent cluster = kernel.program->kernel->required_cluster.value_or(Extent{});
    attributes->clusterDimMustBeSet = kernel.program->kernel->requires_clusters ? 1 : 0;
    attributes->requiredClusterWidth = static_cast<int>(cluster[0]);
    attributes->requiredClusterHeight = static_cast<int>(cluster[1]);
    attributes->requiredClusterDepth = static_cast<int>(cluster[2]);
    attributes->nonPortableClusterSizeAllowed = kernel.allows_large_clusters ? 1 : 0;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          std::size_t shared_bytes) {
  return call([&](Device& device) {
    *blocks = device.blocks_per_sm(*device.loader.kernel(kernel).program, threads, shared_bytes);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads, std::size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                           const cudaLaunchConfig_t* config) {
  return call([&](Device& device) {
    const Kernel& kernel = device.loader.kernel(function);
    Launch launch = launch_of(*config);
    if (!launch.cluster) launch.cluster = kernel.program->kernel->required_cluster;
    require(launch.cluster.has_value(), "no size is given for the clusters", cudaErrorInvalidClusterSize);
    if (auto fault = fault_in_clusters(launch, kernel, device.settings.arch, UINT64_MAX))
      throw std::move(*fault);
    *clusters = static_cast<int>(resident_blocks(device, kernel, launch) / volume(*launch.cluster));
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* function,
                                                 const cudaLaunchConfig_t* config) {
  return call([&](Device& device) {
    const Kernel& kernel = device.loader.kernel(function);
    *blocks = static_cast<int>(
        std::min(most_cluster_blocks(kernel), resident_blocks(device, kernel, launch_of(*config))));
  });
}
