#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/runtime/control.hpp"
#include "harness/emulator/runtime/device.hpp"
#include "harness/toolchain/resources/occupancy.hpp"

using namespace warpmark::emulator;

namespace {

// Programs divide by these. They describe no real GPU, and no time follows from them.
constexpr int kClockKhz = 1'000'000;
constexpr int kBusBits = 256;

void require_device(int ordinal) {
  require(ordinal == 0, "the emulator is device 0", cudaErrorInvalidDevice);
}

/// What is left at zero is a feature that is not emulated: textures, peers.
cudaDeviceProp properties_of(const Settings& settings) {
  const auto sm = warpmark::resources::multiprocessor(static_cast<int>(settings.arch))
                      .value_or(warpmark::resources::Multiprocessor{});
  cudaDeviceProp p{};
  fmt::format_to_n(p.name, sizeof p.name - 1, "emulated sm_{}", settings.arch);
  p.major = sm.arch / 10;
  p.minor = sm.arch % 10;
  p.multiProcessorCount = static_cast<int>(settings.sms);
  p.warpSize = kLanes;
  p.maxThreadsPerBlock = kMaxThreadsPerBlock;
  std::ranges::copy(kMaxBlockSize, p.maxThreadsDim);
  std::ranges::copy(kMaxGridSize, p.maxGridSize);
  p.maxThreadsPerMultiProcessor = sm.threads;
  p.maxBlocksPerMultiProcessor = sm.blocks;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.sharedMemPerBlock = kSharedWithoutOptIn;
  p.sharedMemPerBlockOptin = shared_bytes_limit(settings.arch);
  p.sharedMemPerMultiprocessor = static_cast<std::size_t>(sm.shared_kib) << 10U;
  p.reservedSharedMemPerBlock = sm.arch >= 80 ? Program::kSharedStart : 0;
  p.totalGlobalMem = settings.memory_mib << 20U;
  p.totalConstMem = 64 << 10;
  p.l2CacheSize = 64 << 10;  // small, so that flushing it is quick
  p.memPitch = 0x7FFFFFFF;
  p.memoryBusWidth = kBusBits;
  p.textureAlignment = p.surfaceAlignment = 512;
  p.texturePitchAlignment = 32;
  p.asyncEngineCount = 2;
  p.canMapHostMemory = p.concurrentKernels = p.unifiedAddressing = p.streamPrioritiesSupported = 1;
  p.globalL1CacheSupported = p.localL1CacheSupported = p.managedMemory = p.concurrentManagedAccess = 1;
  p.computePreemptionSupported = p.canUseHostPointerForRegisteredMem = p.cooperativeLaunch = 1;
  p.hostRegisterSupported = p.memoryPoolsSupported = 1;
  p.clusterLaunch = sm.arch >= 90 ? 1 : 0;
#if CUDART_VERSION < 13000
  p.clockRate = p.memoryClockRate = kClockKhz;
  p.deviceOverlap = 1;
  p.singleToDoublePrecisionPerfRatio = 2;
#endif
  return p;
}

std::size_t attribute_of(const cudaDeviceProp& p, cudaDeviceAttr attribute) {
  const std::map<cudaDeviceAttr, std::size_t> known{
      {cudaDevAttrMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, p.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, p.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, p.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, p.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, p.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, p.maxGridSize[2]},
      {cudaDevAttrMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, p.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, p.sharedMemPerMultiprocessor},
      {cudaDevAttrReservedSharedMemoryPerBlock, p.reservedSharedMemPerBlock},
      {cudaDevAttrTotalConstantMemory, p.totalConstMem},
      {cudaDevAttrWarpSize, p.warpSize},
      {cudaDevAttrMaxPitch, p.memPitch},
      {cudaDevAttrMaxRegistersPerBlock, p.regsPerBlock},
      {cudaDevAttrMaxRegistersPerMultiprocessor, p.regsPerMultiprocessor},
      {cudaDevAttrMultiProcessorCount, p.multiProcessorCount},
      {cudaDevAttrMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, p.maxBlocksPerMultiProcessor},
      {cudaDevAttrComputeCapabilityMajor, p.major},
      {cudaDevAttrComputeCapabilityMinor, p.minor},
      {cudaDevAttrClockRate, kClockKhz},
      {cudaDevAttrMemoryClockRate, kClockKhz},
      {cudaDevAttrGlobalMemoryBusWidth, kBusBits},
      {cudaDevAttrL2CacheSize, p.l2CacheSize},
      {cudaDevAttrTextureAlignment, p.textureAlignment},
      {cudaDevAttrTexturePitchAlignment, p.texturePitchAlignment},
      {cudaDevAttrSurfaceAlignment, p.surfaceAlignment},
      {cudaDevAttrAsyncEngineCount, p.asyncEngineCount},
      {cudaDevAttrClusterLaunch, p.clusterLaunch},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2},
  };
  constexpr std::array kPresent{cudaDevAttrGpuOverlap,
                                cudaDevAttrCanMapHostMemory,
                                cudaDevAttrConcurrentKernels,
                                cudaDevAttrUnifiedAddressing,
                                cudaDevAttrStreamPrioritiesSupported,
                                cudaDevAttrGlobalL1CacheSupported,
                                cudaDevAttrLocalL1CacheSupported,
                                cudaDevAttrManagedMemory,
                                cudaDevAttrConcurrentManagedAccess,
                                cudaDevAttrComputePreemptionSupported,
                                cudaDevAttrCanUseHostPointerForRegisteredMem,
                                cudaDevAttrCooperativeLaunch,
                                cudaDevAttrHostRegisterSupported,
                                cudaDevAttrMemoryPoolsSupported};
  require(attribute > 0 && attribute < cudaDevAttrMax, "there is no such attribute");
  return known.contains(attribute) ? known.at(attribute) : std::ranges::count(kPresent, attribute);
}

/// For a call that tunes a GPU's speed, and so has nothing to do here.
cudaError_t accept_hint() {
  return call([](Device&) {});
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&](Device&) { *count = 1; });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return call([&](Device&) { *ordinal = 0; });
}

cudaError_t cudaSetDevice(int ordinal) {
  return call([&](Device&) { require_device(ordinal); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return call([&](Device& device) {
    require_device(ordinal);
    *properties = properties_of(device.settings);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return call([&](Device& device) {
    require_device(ordinal);
    *value = static_cast<int>(attribute_of(properties_of(device.settings), attribute));
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call([](Device& device) { device.streams.wait_for_all(); });
}

cudaError_t cudaDeviceReset() {
  const std::scoped_lock lock(api_mutex());
  const cudaError_t status = cudaDeviceSynchronize();
  if (!Device::exists()) return status;
  reset(Device::instance().settings);
  static_cast<void>(cudaGetLastError());
  return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, std::size_t value) {
  return call([&](Device& device) { device.limits[limit] = value; });
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit limit) {
  return call([&](Device& device) {
    *value = device.limits.try_emplace(limit, limit == cudaLimitStackSize ? 1024 : 8 << 20).first->second;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return accept_hint(); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return accept_hint(); }
cudaError_t cudaFuncSetCacheConfig(const void* /*kernel*/, cudaFuncCache /*preference*/) {
  return accept_hint();
}
extern "C" cudaError_t cudaProfilerStart() { return accept_hint(); }
extern "C" cudaError_t cudaProfilerStop() { return accept_hint(); }

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/, void* /*value*/) {
  return accept_hint();
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return call([&](Device& device) {
    require_device(ordinal);
    *pool = reinterpret_cast<cudaMemPool_t>(&device.memory);
  });
}

// CUDA 13 gave the plain names to what 12.2 had added as second versions.
#if CUDART_VERSION < 13000
cudaError_t cudaMemPrefetchAsync(const void*, std::size_t, int, cudaStream_t) { return accept_hint(); }
cudaError_t cudaMemAdvise(const void*, std::size_t, cudaMemoryAdvise, int) { return accept_hint(); }
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#define cudaMemAdvise cudaMemAdvise_v2
#endif
#if CUDART_VERSION >= 12020
cudaError_t cudaMemPrefetchAsync(const void*, std::size_t, cudaMemLocation, unsigned, cudaStream_t) {
  return accept_hint();
}
cudaError_t cudaMemAdvise(const void*, std::size_t, cudaMemoryAdvise, cudaMemLocation) {
  return accept_hint();
}
#endif

cudaError_t cudaStreamAttachMemAsync(cudaStream_t /*stream*/, void* /*address*/, std::size_t /*bytes*/,
                                     unsigned /*flags*/) {
  return accept_hint();
}
