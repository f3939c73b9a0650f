#include "harness/results/vendor.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpmark::results {
namespace {

const Row* fastest(std::span<const Row> rows, const std::string& problem,
                   std::initializer_list<std::string_view> backends) {
  const Row* best = nullptr;
  for (const Row& row : rows) {
    if (row.timing && row.problem.text == problem && std::ranges::count(backends, row.backend) > 0 &&
        (best == nullptr || row.ms() < best->ms()))
      best = &row;
  }
  return best;
}

/// Empty if each of the library's modes and algorithms either ran or said that it is not supported.
std::string doubt_about(const Row& peer, std::span<const Row> rows) {
  for (const Mode mode : {Mode::eager, Mode::graph}) {
    const auto row = std::ranges::find_if(rows, [&](const Row& each) {
      return each.problem.text == peer.problem.text && each.backend == peer.backend &&
             each.mode == name_of(mode);
    });
    const std::string who = fmt::format("{} {}", peer.backend, name_of(mode));
    if (row == rows.end()) return who + " was not run";
    if (!row->timing && row->status != Status::unsupported)
      return fmt::format("{} {}", who, name_of(row->status));
    if (row->facts.contains(kSearchFailedFact))
      return fmt::format("in {}, {}", who, row->fact(kSearchFailedFact));
  }
  return "";
}

}  // namespace

void relate_to_vendor(std::span<Row> rows) {
  for (Row& row : rows) {
    const bool is_theirs = row.backend == "cublas" || row.backend == "cudnn" || row.backend == "cudnn-tf32";
    if (!row.timing || row.device_kind != DeviceKind::gpu || is_theirs) continue;
    const Row* peer = fastest(rows, row.problem.text, {"cublas", "cudnn"});
    const Row* tf32 = fastest(rows, row.problem.text, {"cudnn-tf32"});
    if (tf32 != nullptr) row.metrics["ratio_to_vendor_tf32"] = *tf32->ms() / *row.ms();
    if (peer == nullptr) continue;
    row.metrics["ratio_to_vendor"] = *peer->ms() / *row.ms();
    row.facts[kVendorFact] = fmt::format("{} {} {}", peer->backend, peer->mode, peer->fact("variant"));
    row.facts.erase(kVendorDoubtFact);
    if (const std::string doubt = doubt_about(*peer, rows); !doubt.empty())
      row.facts[kVendorDoubtFact] = doubt;
  }
}

}  // namespace warpmark::results
