// The files api_*.cpp are the part of libcudart that is emulated, defined against the toolkit's own
// declarations.
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <set>
#include <utility>

#include "harness/emulator/runtime/device.hpp"
#include "harness/emulator/runtime/report.hpp"

using namespace warpmark::emulator;

namespace {

thread_local cudaError_t last_status = cudaSuccess;

/// Programs keep what cudaGetErrorString returns, so these are never freed.
thread_local std::pair<cudaError_t, const char*> last_detail{cudaSuccess, "no error"};

cudaError_t fail(const Fault& fault) {
  static auto& details = *new std::set<std::string>;
  last_detail = {fault.status, details.insert(fault.detail).first->c_str()};
  if (fault.status != cudaErrorNotReady) last_status = fault.status;
  return fault.status;
}

}  // namespace

namespace warpmark::emulator {

std::recursive_mutex& api_mutex() {
  static auto& mutex = *new std::recursive_mutex;
  return mutex;
}

void refuse_program(const std::string& message) {
  report({Event::Kind::refusal, message});
  if (!is_reporting()) fmt::print(stderr, "emulator: {}\n", message);
  std::fflush(nullptr);
  std::_Exit(2);
}

cudaError_t call(const std::function<void(Device&)>& body) {
  const std::scoped_lock lock(api_mutex());
  try {
    Device& device = Device::instance();
    if (device.sticky_fault) return fail(*device.sticky_fault);
    body(device);
    return cudaSuccess;
  } catch (const Fault& fault) {
    return fail(fault);
  } catch (const Refusal& refusal) {
    if (is_reporting()) refuse_program(refusal.what());
    // Sticky, since few programs look at the status of a <<<>>>.
    return fail(Device::instance().sticky_fault.emplace(Fault{cudaErrorNotSupported, refusal.what()}));
  } catch (const std::bad_alloc&) {
    return fail({cudaErrorMemoryAllocation, "the host is out of memory"});
  }
}

}  // namespace warpmark::emulator

cudaError_t cudaPeekAtLastError() {
  call([](Device&) {});
  return last_status;
}

cudaError_t cudaGetLastError() {
  call([](Device&) {});
  return std::exchange(last_status, cudaSuccess);
}

const char* cudaGetErrorName(cudaError_t error) {
#define WARPMARK_NAME(status) \
  case status:                \
    return #status
  switch (error) {
    WARPMARK_NAME(cudaSuccess);
    WARPMARK_NAME(cudaErrorInvalidValue);
    WARPMARK_NAME(cudaErrorMemoryAllocation);
    WARPMARK_NAME(cudaErrorInitializationError);
    WARPMARK_NAME(cudaErrorInvalidConfiguration);
    WARPMARK_NAME(cudaErrorInvalidPitchValue);
    WARPMARK_NAME(cudaErrorInvalidSymbol);
    WARPMARK_NAME(cudaErrorInvalidMemcpyDirection);
    WARPMARK_NAME(cudaErrorMissingConfiguration);
    WARPMARK_NAME(cudaErrorInvalidDeviceFunction);
    WARPMARK_NAME(cudaErrorNoDevice);
    WARPMARK_NAME(cudaErrorInvalidDevice);
    WARPMARK_NAME(cudaErrorInvalidResourceHandle);
    WARPMARK_NAME(cudaErrorIllegalState);
    WARPMARK_NAME(cudaErrorNotReady);
    WARPMARK_NAME(cudaErrorIllegalAddress);
    WARPMARK_NAME(cudaErrorLaunchOutOfResources);
    WARPMARK_NAME(cudaErrorAssert);
    WARPMARK_NAME(cudaErrorHostMemoryAlreadyRegistered);
    WARPMARK_NAME(cudaErrorHostMemoryNotRegistered);
    WARPMARK_NAME(cudaErrorMisalignedAddress);
    WARPMARK_NAME(cudaErrorLaunchFailure);
    WARPMARK_NAME(cudaErrorCooperativeLaunchTooLarge);
    WARPMARK_NAME(cudaErrorNotSupported);
    WARPMARK_NAME(cudaErrorStreamCaptureUnsupported);
    WARPMARK_NAME(cudaErrorStreamCaptureInvalidated);
    WARPMARK_NAME(cudaErrorStreamCaptureUnmatched);
    WARPMARK_NAME(cudaErrorStreamCaptureUnjoined);
    WARPMARK_NAME(cudaErrorStreamCaptureIsolation);
    WARPMARK_NAME(cudaErrorStreamCaptureImplicit);
    WARPMARK_NAME(cudaErrorCapturedEvent);
    WARPMARK_NAME(cudaErrorInvalidClusterSize);
    default:
      return "cudaErrorUnknown";
  }
#undef WARPMARK_NAME
}

/// For the latest failure, says what caused it.
const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == last_detail.first ? last_detail.second : cudaGetErrorName(error);
}
