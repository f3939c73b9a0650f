#include "harness/engine/families/workspace.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string_view>

#include "harness/core/half.hpp"

namespace warpmark::families {
namespace {

using Role = TensorSpec::Role;

/// A NaN that no arithmetic makes.
constexpr std::uint32_t kGuardBits = 0x7FC5A5A5;

/// Exact in every format, and of a size that a kernel which adds to its output cannot hide.
constexpr float kStale = -0.7578125F * 64;

std::size_t hash_of(std::span<const float> values) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

bool is_guard(std::span<const float> values) {
  return std::ranges::all_of(values,
                             [](float value) { return std::bit_cast<std::uint32_t>(value) == kGuardBits; });
}

}  // namespace

Workspace::Workspace(const OperationCase& which)
    : case_(which), specs_(tensors_of(which.problem())), earlier_(specs_.size()) {
  for (const TensorSpec& spec : specs_) {
    constexpr std::size_t kLine = 64 / sizeof(float);
    const std::size_t size = spec.size() == 0 ? 0 : spec.size() + 2 * HostTensor::kGuard;
    std::vector<float>& floats = storage_.emplace_back(size + kLine, std::bit_cast<float>(kGuardBits));
    const std::size_t skip =
        (kLine - reinterpret_cast<std::uintptr_t>(floats.data()) / sizeof(float) % kLine) % kLine;
    views_.push_back({std::span(floats).subspan(skip, size)});
  }
}

void Workspace::fill(std::uint64_t seed, Purpose purpose) {
  Random random(seed);
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const TensorSpec& spec = specs_[i];
    for (std::size_t row = 0; row < spec.rows; ++row) {
      for (float& value : views_[i].values().subspan(row * spec.stride, spec.columns)) {
        if (spec.role == Role::output) {
          value = purpose == Purpose::repeating ? kStale : std::numeric_limits<float>::quiet_NaN();
          continue;
        }
        value = once_stored(case_.input(i, static_cast<float>(random.symmetric(1))), spec.storage);
      }
    }
    if (spec.role == Role::both) earlier_[i].assign(views_[i].values().begin(), views_[i].values().end());
  }
  if (purpose != Purpose::timing) case_.make_checkable(views_);
  hashes_.clear();
  for (const HostTensor& tensor : views_) hashes_.push_back(hash_of(tensor.values()));
}

std::uint64_t Workspace::output_hash() const {
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < specs_.size(); ++i) hash = Random(hash + hash_of(views_[i].whole)).next();
  return hash;
}

bool Workspace::has_untouched_outputs() const {
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    if (specs_[i].role == Role::output && std::ranges::count(views_[i].values(), kStale) > 0) return true;
  }
  return false;
}

void Workspace::check(std::string_view label, Row& row) const {
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const TensorSpec& spec = specs_[i];
    const std::span<const float> whole = views_[i].whole;
    if (whole.empty()) continue;
    bool intact = is_guard(whole.first(HostTensor::kGuard)) && is_guard(whole.last(HostTensor::kGuard));
    for (std::size_t line = 0; line + 1 < spec.rows; ++line) {
      intact = intact && is_guard(views_[i].values().subspan(line * spec.stride + spec.columns,
                                                             spec.stride - spec.columns));
    }
    if (!intact) return row.fail("it wrote outside " + spec.name);
    if (spec.role == Role::input && hash_of(views_[i].values()) != hashes_[i])
      return row.fail("it changed its input " + spec.name);
  }
  for (Check& check : case_.check({views_, earlier_, row.facts})) {
    check.name.insert(0, label);
    row.add(std::move(check));
  }
}

}  // namespace warpmark::families
