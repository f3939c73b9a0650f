#pragma once

#include "harness/backends/gpu/resources.hpp"
#include "harness/core/backend.hpp"

namespace warpmark::cuda {

/// The chosen device, and the stream that all our work goes on.
class Gpu {
 public:
  /// Throws UnavailableError.
  explicit Gpu(int ordinal, unsigned stream_flags = cudaStreamNonBlocking);

  /// For a thread other than the one that made this.
  void make_current() const { check(cudaSetDevice(ordinal_), "choosing the device"); }

  const cudaDeviceProp& properties() const { return properties_; }
  int architecture() const { return properties_.major * 10 + properties_.minor; }
  cudaStream_t stream() const { return stream_.get(); }
  kernels::Queue queue(Mode mode) const {
    return {stream(), properties_.multiProcessorCount, mode == Mode::sync,
            properties_.sharedMemPerBlockOptin};
  }
  Facts facts() const;

  /// Calls `work`. A failure that the user can mend (too little memory, no code for this GPU) becomes an
  /// Error that says how. Whatever is thrown for a CUDA error also has the base DeviceFault.
  template <class Work>
  auto explaining(Work work) const {
    try {
      return work();
    } catch (const kernels::CudaError& error) {
      explain(error);
    }
  }

 private:
  [[noreturn]] void explain(const kernels::CudaError& error) const;

  int ordinal_;
  int clock_khz_ = 0;
  cudaDeviceProp properties_{};
  Stream stream_;
};

}  // namespace warpmark::cuda
