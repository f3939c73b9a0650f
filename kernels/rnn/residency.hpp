// How a wide layer is laid over the SMs, for the kernel of resident.cuh.
//
// A team of blocks holds one copy of the recurrent weights, and takes some rows of the batch through every
// step. Each block has some units and all the terms of their sums. Its weights are cut into pieces of one
// size, which its warps hold in registers, so one kernel serves every width.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "kernels/rnn/layer.hpp"

namespace warpmark::kernels {

/// A piece is the weights of `columns` sums, over a slice of their terms.
struct PieceShape {
  int columns, slice_bytes;
  int per_warp;  // as many as make 192 registers a thread
};
inline constexpr PieceShape kFmaPiece{8, 1024, 3}, kTensorPiece{16, 256, 6};

struct Residency {
  static constexpr int kWarps = 8, kThreads = 32 * kWarps;
  static constexpr int kWarpRows = 4, kWarpUnits = 8;  // to which a warp applies the cell
  static constexpr int kMostTileRows = 8;

  int units;      // of a block
  int team_size;  // in blocks
  int teams;      // of a direction
  int team_rows;
  int tile_rows;    // that pass through shared memory at once
  int fetch_shift;  // 1 << this many warps copy each of them
  int slices, pieces;
  int slice_step;  // from one piece of a warp to its next

  // Shared memory holds each piece's share of the sums, and then one or two tiles.
  int share_bytes, row_bytes;
  constexpr int tile_bytes() const { return tile_rows * row_bytes; }
  constexpr int first_tile() const { return pieces * share_bytes; }
  constexpr int shared_bytes() const { return first_tile() + (team_rows > tile_rows ? 2 : 1) * tile_bytes(); }

  bool operator==(const Residency&) const = default;
};

/// Roughly the cycles of a time step, from instruction counts and usual latencies. No GPU has tuned it.
inline double step_cycles(const Residency& plan, const Layer& layer) {
  constexpr double kBytesPerCycle = 32, kTileOverhead = 500, kArrival = 4;
  const double piece = layer.format == Format::fp32 ? 150.0 * plan.tile_rows : 384;
  const double work = kTileOverhead + ceil_div(plan.pieces, Residency::kWarps) * piece;
  const double fetch = plan.tile_bytes() / kBytesPerCycle;  // all but the first overlap the work
  const double weights = plan.pieces * (layer.format == Format::fp32 ? 8192 : 4096) / kBytesPerCycle;
  return kArrival * plan.team_size + fetch + work + weights / layer.steps +
         (ceil_div(plan.team_rows, plan.tile_rows) - 1) * std::max(work, fetch);
}

/// With this many units in a block and rows in a tile, if the GPU has room.
inline std::optional<Residency> lay_out(const Layer& layer, int gates, Pass pass, int units, int tile_rows,
                                        const Queue& queue) {
  using R = Residency;
  const bool is_fma = layer.format == Format::fp32;
  const PieceShape piece = is_fma ? kFmaPiece : kTensorPiece;
  const int team_size = ceil_div(layer.hidden, units);
  const int most_teams = queue.sm_count / layer.directions / team_size;
  if (most_teams == 0 || std::int64_t{team_size} * layer.steps > UINT32_MAX) return std::nullopt;

  const int columns = pass == Pass::forward ? gates * units : units;
  const int terms = pass == Pass::forward ? layer.hidden : gates * layer.hidden;
  const int team_rows = ceil_div(layer.batch, most_teams);
  const int slices = ceil_div(terms * bytes_of(layer.format), piece.slice_bytes);
  const R plan{.units = units,
               .team_size = team_size,
               .teams = ceil_div(layer.batch, team_rows),
               .team_rows = team_rows,
               .tile_rows = tile_rows,
               .fetch_shift = std::countr_zero(std::bit_floor(1U * R::kWarps / tile_rows)),
               .slices = slices,
               .pieces = ceil_div(columns, piece.columns) * slices,
               .slice_step = R::kWarps % slices,
               .share_bytes = is_fma ? 128 * tile_rows : 512,
               // For the tensor cores, rows that are four apart must start 16 banks apart.
               .row_bytes = slices * piece.slice_bytes + (is_fma ? 0 : 16)};
  const bool fits = tile_rows <= team_rows && plan.pieces <= R::kWarps * piece.per_warp &&
                    ceil_div(tile_rows, R::kWarpRows) * (units / R::kWarpUnits) <= R::kWarps &&
                    static_cast<std::size_t>(plan.shared_bytes()) <= queue.shared_bytes;
  return fits ? std::optional(plan) : std::nullopt;
}

/// Path::resident takes the layout that should be fastest, and Path::resident_dense the one with the smallest
/// teams. Nothing if the GPU's registers cannot hold the layer.
inline std::optional<Residency> plan_residency(const Layer& layer, int gates, Pass pass, Path path,
                                               const Queue& queue) {
  using R = Residency;
  const auto cost = [&](const R& plan) {
    return std::pair(path == Path::resident_dense ? plan.team_size : 0, step_cycles(plan, layer));
  };
  std::optional<R> best;
  for (int units = R::kWarpUnits; units <= R::kWarps * R::kWarpUnits; units += R::kWarpUnits) {
    for (int tile_rows = 1; tile_rows <= R::kMostTileRows; ++tile_rows) {
      const std::optional<R> plan = lay_out(layer, gates, pass, units, tile_rows, queue);
      if (plan && (!best || cost(*plan) < cost(*best))) best = plan;
    }
  }
  return best;
}

}  // namespace warpmark::kernels
