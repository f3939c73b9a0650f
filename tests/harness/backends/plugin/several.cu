// One module with several kernels of its own operations. WARPMARK_TEST_HABIT names a fault of the first.
#include <cuda_fp16.h>

#include <warpmark/plugin.cuh>

#include "habit.hpp"

using namespace warpmark::plugin;

namespace {

__global__ void add_up(const float* x, float* sums, int columns, int step, bool in_fp16) {
  float sum = 0;
  for (int i = 0; i < columns; i += step) {
    sum += x[blockIdx.x * columns + i];
    if (in_fp16) sum = __half2float(__float2half(sum));
  }
  sums[blockIdx.x] = sum;
}

template <int Multiple>
struct RowSums : CustomKernel {
  Signature signature() const override { return {"row_sums", {{"rows", 8}, {"columns", 96}}}; }

  std::vector<Precision> precisions() const override {
    return {it("asks for fp8") ? Precision::fp8 : Precision::fp32};
  }

  Refusal refuses(const Sizes& n) const override {
    return n["columns"] % Multiple == 0 ? Refusal() : "the columns do not suit it";
  }

  Declaration declare(const Sizes& n) const override {
    const std::size_t rows = n["rows"], columns = n["columns"];
    if (it("declares no output")) return {{input("x", rows, columns)}};
    if (it("stores fp8")) return {{output("sums", rows, 1).stored_as(Precision::fp8)}};
    return {.tensors = {input("x", rows, columns), output("sums", rows, 1)}, .longest_sum = columns};
  }

  void reference(const Sizes& n, const ReferenceTensors& t) const override {
    for (int i = 0; i < n["rows"] * n["columns"]; ++i) t["sums"][i / n["columns"]] += t["x"][i];
  }

  void run(const Sizes& n, const DeviceTensors& t, const Queue& queue) override {
    const int rows = n["rows"] + (it("skips a row") ? -1 : it("takes a row too many") ? 1 : 0);
    add_up<<<rows, 1, 0, queue.stream>>>(t[it("misnames a tensor") ? "z" : "x"], t["sums"], n["columns"],
                                         it("skips terms") ? 2 : 1, it("sums in fp16"));
  }
};

__global__ void square(__half* x) {
  x[blockIdx.x] = __float2half(__half2float(x[blockIdx.x]) * __half2float(x[blockIdx.x]));
}

struct Square : CustomKernel {
  Signature signature() const override { return {"square", {{"n", 64}}}; }

  Declaration declare(const Sizes& n) const override {
    return {{in_place("x", 1, n["n"]).stored_as(Precision::fp16)}};
  }

  void reference(const Sizes& n, const ReferenceTensors& t) const override {
    for (int i = 0; i < n["n"]; ++i) t["x"][i] *= t["x"][i];
  }

  void run(const Sizes& n, const DeviceTensors& t, const Queue& queue) override {
    square<<<n["n"], 1, 0, queue.stream>>>(t.as<__half>("x"));
  }
};

}  // namespace

WARPMARK_PLUGIN(RowSums<1>, RowSums<48>, Square)
