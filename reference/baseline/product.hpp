// Eigen's general product packs both operands on every call, which at a recurrent step's sizes costs a
// quarter of the time. Here weights stay packed in panels, and the other operand is read where it lies.
#pragma once

#include "reference/baseline/storage.hpp"

namespace warpmark::baseline {

/// A panel is [terms, kPanel], contiguous.
inline constexpr Index kPanel = 2 * kLanes;

/// Panels that are multiplied side by side. AVX-512's 32 registers hold the sums of two. SSE has to shuffle
/// for each value that it broadcasts, so it too gains by using one for more columns.
inline constexpr Index kPanelsAtOnce = kLanes == 8 ? 1 : 2;

/// As many terms as keep those panels in L1, with the rows that pass over them. Two of AVX-512's would leave
/// too few terms to pay for adding to the result, so they come from L2.
inline constexpr Index kTermBlock = kLanes == 16 ? 512 : 4608 / (kPanelsAtOnce * kPanel);

struct Strided {
  const float* data;
  Index row_stride, term_stride;
};

/// At most kPanelsAtOnce.
struct Panels {
  const float* data;
  Index terms, count;
  Index stride;               // from one to the next
  Index out_stride = kPanel;  // the same for their results
};

/// out[out.count, kPanel] = a[out.count, terms] * panel for each panel, added to `out` if `accumulate`. Each
/// sum runs through its terms in order, however the rows are divided.
void multiply_side_by_side(const Strided& a, const Panels& b, const Rows& out, bool accumulate);

/// out = a * B, where B is `panels` panels of `terms` terms, one after another.
void multiply_panels(Rows a, const float* b, Index terms, Index panels, Rows out);

}  // namespace warpmark::baseline
