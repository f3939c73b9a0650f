#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "harness/core/workload.hpp"

namespace warpmark::data {

/// A safetensors file of PyTorch's names as one flat vector, in the order of Model::all_tensors(). Throws
/// InputError; where the file holds another model, the message says which.
std::vector<float> read_weights(const std::filesystem::path& path, const Model& model);

/// The bytes of such a file, with F32 tensors.
std::string format_weights(const Model& model, std::span<const float> weights);

}  // namespace warpmark::data
