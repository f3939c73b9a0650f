#include "harness/backends/gpu/gpu.hpp"

#include "harness/core/emulator.hpp"
#include "harness/core/error.hpp"

namespace warpmark::cuda {
namespace {

std::string version_text(int version) {
  return std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
}

int driver_version() {
  int version = 0;
  check(cudaDriverGetVersion(&version), "reading the driver's version");
  return version;
}

int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver && driver_version() == 0) {  // the same code as for an old driver
    throw UnavailableError("no NVIDIA driver was found", "install one, or use a machine with a GPU");
  }
  if (status == cudaErrorInsufficientDriver) {
    throw UnavailableError("the driver supports CUDA " + version_text(driver_version()) +
                               ", and this build needs " + version_text(CUDART_VERSION / 1000 * 1000),
                           "update the driver, or build with an older toolkit");
  }
  check(status, "looking for GPUs");
  return count;
}

/// As NVML and nvidia-smi write it.
std::string uuid_text(const cudaUUID_t& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {kDigits[byte >> 4U], kDigits[byte & 15U]};
  }
  return text;
}

/// An exception that keeps the CUDA error which caused it.
template <class Exception>
struct Fault final : Exception, DeviceFault {
  Fault(const kernels::CudaError& cause, const Exception& shown)
      : Exception(shown), DeviceFault{cause.status(), cause.kernel()} {}
};

}  // namespace

Gpu::Gpu(int ordinal, unsigned stream_flags) : ordinal_(ordinal) {
  try {
    if (const int count = count_devices(); ordinal >= count) {
      throw UnavailableError("there is no device " + std::to_string(ordinal),
                             "--device takes 0 to " + std::to_string(count - 1) + " here");
    }
    make_current();
    check(cudaGetDeviceProperties(&properties_, ordinal), "reading the device's properties");
    check(cudaDeviceGetAttribute(&clock_khz_, cudaDevAttrClockRate, ordinal), "reading the device's clock");
    stream_ = make_stream(stream_flags);
  } catch (const kernels::CudaError& error) {
    throw UnavailableError(error.what(), "");
  }
}

Facts Gpu::facts() const {
  Facts all{{"gpu", properties_.name},
            {"gpu_arch", "sm_" + std::to_string(architecture())},
            {"gpu_sms", std::to_string(properties_.multiProcessorCount)},
            {"gpu_memory_mib", std::to_string(properties_.totalGlobalMem >> 20U)},
            {"driver_cuda", version_text(driver_version())},
            {"cuda_runtime", version_text(CUDART_VERSION)}};
  if (emulator_hooks() != nullptr) return all;
  all["gpu_uuid"] = uuid_text(properties_.uuid);
  all["gpu_clock_mhz"] = std::to_string(clock_khz_ / 1000);
  all["gpu_l2_kib"] = std::to_string(properties_.l2CacheSize >> 10U);
  return all;
}

void Gpu::explain(const kernels::CudaError& error) const {
  const std::string arch = std::to_string(architecture());
  switch (error.status()) {
    case cudaErrorMemoryAllocation:
      throw Fault(
          error, InputError("the problem does not fit in the GPU's free memory: " + std::string(error.what()),
                            "use a smaller size, or free the GPU"));
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
      throw Fault(error, UnavailableError("this build has no code that this driver can run on sm_" + arch,
                                          "build with -DCMAKE_CUDA_ARCHITECTURES=" + arch));
    case cudaErrorNotSupported:
      if (emulator_hooks() != nullptr) throw Fault(error, InputError(cudaGetErrorString(error.status()), ""));
      [[fallthrough]];
    default:
      throw Fault(error, error);
  }
}

}  // namespace warpmark::cuda
