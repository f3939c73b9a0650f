// Holds a framework's dumped numbers to the oracle, and where they disagree looks for the reason.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/progress.hpp"
#include "harness/core/row.hpp"
#include "harness/data/tensors/safetensors.hpp"

namespace warpmark::dumps {

/// What, if it is so, makes the dump agree; or else what the evidence shows of the error.
struct Cause {
  std::vector<std::string> clauses;                // "the gate order is z, r, n, as in ONNX and Keras"
  std::optional<std::vector<std::string>> assume;  // the words with which it passes, if any words excuse it
  std::vector<Check> checks;                       // allowing for it, if that can be done
  bool is_by_size_alone = false;                   // as with a layer's rounding, which cannot be replayed
  bool is_found = true;
};

struct Diagnosis {
  std::vector<std::string> reading;              // what the file was taken to be
  std::vector<std::string> unused;               // tensors that have no role, and so were not checked
  std::vector<std::string> unchecked_gradients;  // those of them that look like gradients
  std::vector<Check> checks;                     // one for each dumped output and gradient
  Cause cause;                                   // of a failure, or of an error that passes and is suspect
};

/// The reference is PyTorch's equations in FP32, but for what shapes, types and `assumed` say. `on_verdict`
/// is given all but the cause, before the search for one. Throws InputError.
Diagnosis diagnose(data::Tensors tensors, const std::vector<std::string>& assumed, const Progress& progress,
                   const std::function<void(const Diagnosis&)>& on_verdict);

Row row_for(const std::string& file, const Diagnosis& diagnosis);

}  // namespace warpmark::dumps
