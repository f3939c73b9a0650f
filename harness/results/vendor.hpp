// Our GPU rows beside NVIDIA's libraries.
#pragma once

#include <span>

#include "harness/core/row.hpp"

namespace warpmark::results {

/// Facts of one of our rows: the library's row that `ratio_to_vendor` is taken to, and why that may not be
/// the library at its best.
inline constexpr const char* kVendorFact = "vendor";
inline constexpr const char* kVendorDoubtFact = "vendor_doubt";

/// A fact of a row that was searched for: the candidates that ended in an error or a wrong result.
inline constexpr const char* kSearchFailedFact = "search_failed";

/// For rows of one GPU: gives ours the time of NVIDIA's fastest row for the same problem, in the same
/// precision, over their own, and the same for its TF32 rows.
void relate_to_vendor(std::span<Row> rows);

}  // namespace warpmark::results
