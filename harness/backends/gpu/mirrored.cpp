#include "harness/backends/gpu/mirrored.hpp"

#include <algorithm>

#include "harness/backends/gpu/rows.hpp"
#include "harness/core/emulator.hpp"
#include "harness/core/half.hpp"

namespace warpmark::cuda {

MirroredOperation::MirroredOperation(const Gpu& gpu, const OperationRequest& request, Precision storage)
    : gpu_(gpu), mode_(request.mode), tensors_(request.tensors), specs_(tensors_of(request.problem)) {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (is_half(storage)) specs_[i].storage = storage;
    mirrors_.emplace_back(tensors_[i].whole.size() * bytes_of(specs_[i].storage), gpu.stream());
  }
  if (EmulatorHooks* emulator = emulator_hooks()) {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (!host(i).empty())
        emulator->mark_tensor(address(i), host(i).size() * bytes_of(specs_[i].storage), specs_[i].name);
    }
  }
}

void* MirroredOperation::address(std::size_t tensor) const {
  if (host(tensor).empty()) return nullptr;
  return mirrors_[tensor].data() + HostTensor::kGuard * bytes_of(specs_[tensor].storage);
}

void MirroredOperation::upload() {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const std::span<float> whole = tensors_[i].whole;
    if (is_narrow(i)) {
      mirrors_[i].upload(stored_as(whole, specs_[i].storage));
    } else {
      mirrors_[i].upload(std::as_bytes(whole));
    }
  }
}

void MirroredOperation::download() {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const std::span<float> whole = tensors_[i].whole;
    if (!is_narrow(i)) {
      mirrors_[i].download(std::as_writable_bytes(whole));
      continue;
    }
    const Precision storage = specs_[i].storage;
    const std::vector<std::byte> now = mirrors_[i].download(), before = stored_as(whole, storage);
    if (now == before) continue;
    // An untouched value stays as it was, since a guard's NaN would not survive the round trip bit for bit.
    const std::vector<float> values = widened(now, storage);
    const std::size_t size = bytes_of(storage);
    for (std::size_t j = 0; j < whole.size(); ++j) {
      if (std::memcmp(&now[j * size], &before[j * size], size) != 0) whole[j] = values[j];
    }
  }
}

Replay& MirroredOperation::replay() {
  if (!replay_) gpu_.explaining([this] { replay_.emplace(gpu_, mode_, [this] { enqueue(); }); });
  return *replay_;
}

Facts MirroredOperation::facts() const {
  Facts all = notes;
  if (replay_) all.insert(replay_->facts().begin(), replay_->facts().end());
  return all;
}

}  // namespace warpmark::cuda
