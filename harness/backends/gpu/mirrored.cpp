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
    mirrors_.emplace_back(tensors_[i].whole.size() * (is_narrow(i) ? 2 : 4), gpu.stream());
  }
  if (EmulatorHooks* emulator = emulator_hooks()) {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (!host(i).empty())
        emulator->mark_tensor(address(i), host(i).size() * (is_narrow(i) ? 2 : 4), specs_[i].name);
    }
  }
}

void* MirroredOperation::address(std::size_t tensor) const {
  if (host(tensor).empty()) return nullptr;
  return mirrors_[tensor].data() + HostTensor::kGuard * (is_narrow(tensor) ? 2 : 4);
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
    std::vector<std::uint16_t> halves(is_narrow(i) ? whole.size() : 0);
    mirrors_[i].download(is_narrow(i) ? std::as_writable_bytes(std::span(halves))
                                      : std::as_writable_bytes(whole));
    for (std::size_t j = 0; j < halves.size(); ++j) {
      // An untouched value stays as it was, since a guard's NaN would not survive the round trip bit for bit.
      if (halves[j] != to_half(whole[j], specs_[i].storage))
        whole[j] = from_half(halves[j], specs_[i].storage);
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
