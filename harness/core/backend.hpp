// What a backend module implements. It says whether it supports a problem, prepares it untimed, and then runs
// it without allocating. Failures are exceptions.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/counts.hpp"
#include "harness/core/error.hpp"
#include "harness/core/operation.hpp"
#include "harness/core/workload.hpp"

namespace warpmark {

/// Named facts for the record: "gpu", "driver", "threads".
using Facts = std::map<std::string, std::string>;

/// The fact by which work declares that it uses the GPU's tanh instruction, which is good to 1.1e-5 only.
inline const Facts::value_type kApproximateTanh{"tanh", "approximate"};

/// The fact by which work in FP16 or BF16 declares that it keeps its states, outputs and gradients in that
/// format too, and not only the operands of its products.
inline const Facts::value_type kNarrowStorage{"storage", "16-bit"};

/// How a batch is put to a GPU that is being timed.
enum class Method {
  streaming,  // it starts at once, so it waits for a host that launches more slowly than it works
  queued,     // it starts when all is queued, so the time holds no launch cost
  cold,       // queued, and each run finds nothing in the L2 cache
};

/// What a device's own clocks say of a batch.
struct Measurement {
  std::optional<double> device_ms, sm_clock_mhz;
};

/// Work that is ready to run.
class Runnable {
 public:
  virtual ~Runnable() = default;

  /// Does it `count` times and waits until the whole device is idle. Returns the milliseconds by the device's
  /// own clock, where it has one.
  virtual std::optional<double> run(std::size_t count) = 0;

  /// As run(), for a sample. The time is empty if the device cannot measure by that method.
  virtual Measurement measure(std::size_t count, Method method) {
    return method == Method::cold ? Measurement{} : Measurement{run(count)};
  }

  /// How it is done: "variant", "graph_kernels".
  virtual Facts facts() const { return {}; }

  /// Of the latest run(), under the emulator.
  virtual std::vector<KernelCounts> counts() const { return {}; }
};

/// One run() is one training step. Weights and gradients are laid out as Model::all_tensors() says.
class Trainer : public Runnable {
 public:
  /// Starts afresh from these weights: no optimiser state, and back to the schedule's first step.
  virtual void restart(std::span<const float> weights) = 0;

  virtual std::vector<float> weights() = 0;

  /// Of the latest step.
  virtual std::vector<float> gradients() = 0;

  /// The latest loss of each step of the schedule; NaN for one not run since restart().
  virtual std::vector<float> losses() = 0;

  /// [targets, series], scaled.
  virtual std::vector<float> predict(std::span<const std::int32_t> targets) = 0;

  /// In use on its device, by every process. Empty where the device is the host.
  virtual std::optional<std::uint64_t> device_memory_bytes() const { return std::nullopt; }
};

/// One run() is the whole operation, on tensors that the harness owns.
class Operation : public Runnable {
 public:
  /// The host tensors have changed: bring them all to the device, outputs too.
  virtual void upload() {}

  /// Bring them all back, inputs too.
  virtual void download() {}

  /// The device's time for one run that finds nothing in its cache, where that can be arranged.
  virtual std::optional<double> run_cold() { return std::nullopt; }

  Measurement measure(std::size_t count, Method method) override {
    if (method != Method::cold) return {run(count)};
    std::optional<double> total = 0;
    for (std::size_t i = 0; i < count && total; ++i) {
      const std::optional<double> ms = run_cold();
      total = ms ? std::optional(*total + *ms) : ms;
    }
    return {total};
  }
};

/// One way of doing an operation.
struct OperationRequest {
  Problem problem;
  Mode mode = Mode::eager;
  std::string variant;                  // one of Backend::variants(), or empty for the backend's best
  std::span<const HostTensor> tensors;  // as tensors_of() lists them; they outlive the operation
};

/// Thrown by prepare(), for a problem that only the attempt shows to be beyond a backend.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Why a built-in backend refuses a CustomProblem.
inline constexpr const char* kPlugInsOnly = "only the plug-in that defines an operation does it";

/// A backend overrides the pair for training, the pair for operations, or both.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The device and the libraries in use.
  virtual Facts facts() const = 0;

  /// Why it cannot train this, or nothing if it can.
  virtual std::optional<std::string> refuses(const TrainingProblem& /*problem*/, Mode /*mode*/) const {
    return "this backend does not train";
  }

  /// `problem` must outlive the trainer.
  virtual std::unique_ptr<Trainer> prepare(const TrainingProblem& problem, Mode mode) {
    throw Unsupported(refuses(problem, mode).value_or("this backend does not train"));
  }

  /// Why it cannot do this operation, or nothing if it can.
  virtual std::optional<std::string> refuses_operation(const Problem& /*problem*/, Mode /*mode*/) const {
    return "this backend has no single operations";
  }

  /// The same for one variant, where they differ in what they take.
  virtual std::optional<std::string> refuses_variant(const Problem& problem, Mode mode,
                                                     const std::string& /*variant*/) const {
    return refuses_operation(problem, mode);
  }

  /// Fills in all but the name and the sizes of an operation that is the backend's own. Throws Unsupported.
  virtual void define(CustomProblem& /*problem*/, const std::string& /*variant*/) const {
    throw Unsupported(kPlugInsOnly);
  }

  virtual std::unique_ptr<Operation> prepare_operation(const OperationRequest& /*request*/) {
    throw Unsupported("this backend has no single operations");
  }

  /// The implementations that it chooses among for this problem, so that `verify` can check each.
  virtual std::vector<std::string> variants(const Problem& /*problem*/) const { return {}; }
};

struct BackendOptions {
  std::string name;  // for a module that holds several backends
  int device = 0;
  int threads = 1;
};

/// Goes up whenever a module built against the older headers would no longer work.
inline constexpr int kBackendInterfaceVersion = 3;

}  // namespace warpmark

/// Makes a module of a Backend class that is constructed from BackendOptions. The constructor throws
/// UnavailableError if its device is missing.
#define WARPMARK_BACKEND_MODULE(Class)                                                    \
  extern "C" [[gnu::visibility("default")]] int warpmark_interface_version() {            \
    return ::warpmark::kBackendInterfaceVersion;                                          \
  }                                                                                       \
  extern "C" [[gnu::visibility("default")]] ::warpmark::Backend* warpmark_create_backend( \
      const ::warpmark::BackendOptions& options) {                                        \
    return new Class(options); /* NOLINT(bugprone-macro-parentheses) */                   \
  }
