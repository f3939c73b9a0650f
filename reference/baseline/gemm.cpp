#include "reference/baseline/operations.hpp"
#include "reference/baseline/product.hpp"
#include "reference/baseline/team.hpp"

namespace warpmark::baseline {
namespace {

constexpr Index kRowBlock = 144;      // of A, packed, stays in L2
constexpr Index kColumnBlock = 2048;  // of B, packed, stays in L3

/// One thread's packed operands.
struct Workspace {
  Matrix a{kRowBlock, kTermBlock};
  Matrix b{1, kColumnBlock* kTermBlock};
  Matrix edge{kRowBlock, kPanel};  // for a panel that C's last columns do not fill
};

/// to[i][j] = scale * from(i, j). A transposed source is read in squares, to use each cache line once.
void pack(Strided from, Index columns, float scale, Rows to) {
  if (from.term_stride == 1) {
    for (Index i = 0; i < to.count; ++i) {
      // A row is too short for the hardware's prefetcher to get ahead.
      for (Index j = 0; j < columns && i + 2 < to.count; j += 16)
        __builtin_prefetch(from.data + (i + 2) * from.row_stride + j);
      for (Index j = 0; j < columns; ++j) to[i][j] = scale * from.data[i * from.row_stride + j];
    }
    return;
  }
  for (Index first = 0; first < to.count; first += 16) {
    const Index last = std::min(to.count, first + 16);
    for (Index j = 0; j < columns; ++j) {
      for (Index i = first; i < last; ++i)
        to[i][j] = scale * from.data[i * from.row_stride + j * from.term_stride];
    }
  }
}

Strided at(const float* data, int ld, bool transposed, Index row, Index column) {
  return transposed ? Strided{data + column * ld + row, 1, ld} : Strided{data + row * ld + column, ld, 1};
}

/// Eight terms of every panel at a time, so that a row of B is read once and from end to end.
void pack_panels(Strided from, Index terms, Index columns, float* panels) {
  in_blocks({0, terms}, from.term_stride == 1 ? 8 : terms, [&](Range rows) {
    in_blocks({0, columns}, kPanel, [&](Range panel) {
      const float* first = from.data + rows.first * from.row_stride + panel.first * from.term_stride;
      const Rows to{panels + panel.first * terms + rows.first * kPanel, kPanel, rows.count};
      if (from.term_stride != 1 || panel.count < kPanel)
        return pack({first, from.row_stride, from.term_stride}, panel.count, 1, to);
      for (Index i = 0; i < to.count; ++i) {
        for (const Index j : {Index{0}, kLanes})
          vector_at(to[i] + j) = vector_at(first + i * from.row_stride + j);
      }
    });
  });
}

}  // namespace

struct Gemm::Impl {
  Shape shape;
  std::vector<Workspace> workspaces;

  /// Adds the product of the packed blocks to `c`, or replaces it.
  static void multiply_packed(Workspace& space, Index terms, Rows c, Index columns, bool accumulate) {
    const Strided a{space.a.rows().data, space.a.rows().stride, 1};
    const auto panels = [&](Range which) {
      return Panels{space.b.rows().data + which.first * kPanel * terms, terms, which.count, terms * kPanel};
    };
    const Index whole = columns / kPanel, rest = columns % kPanel;
    in_blocks({0, whole}, kPanelsAtOnce, [&](Range some) {
      multiply_side_by_side(a, panels(some), {c.data + some.first * kPanel, c.stride, c.count}, accumulate);
    });
    if (rest == 0) return;
    const Rows out{c.data + whole * kPanel, c.stride, c.count}, edge = space.edge.rows().slice({0, c.count});
    if (accumulate) pack({out.data, out.stride, 1}, rest, 1, edge);
    multiply_side_by_side(a, panels({whole, 1}), edge, accumulate);
    pack({edge.data, edge.stride, 1}, rest, 1, out);
  }

  void multiply(const float* a, const float* b, Rows c, Range all_rows, Range all_columns,
                Workspace& space) const {
    const auto block_of_c = [&](Range rows, Range columns) {
      return Rows{c[rows.first] + columns.first, c.stride, rows.count};
    };
    if (shape.beta != 0 && shape.beta != 1) {
      const Rows part = block_of_c(all_rows, all_columns);
      pack({part.data, part.stride, 1}, all_columns.count, shape.beta, part);
    }
    in_blocks(all_columns, kColumnBlock, [&](Range columns) {
      in_blocks({0, shape.k}, kTermBlock, [&](Range terms) {
        pack_panels(at(b, shape.ldb, shape.transpose_b, terms.first, columns.first), terms.count,
                    columns.count, space.b.rows().data);
        in_blocks(all_rows, kRowBlock, [&](Range rows) {
          pack(at(a, shape.lda, shape.transpose_a, rows.first, terms.first), terms.count, shape.alpha,
               space.a.rows().slice({0, rows.count}));
          multiply_packed(space, terms.count, block_of_c(rows, columns), columns.count,
                          terms.first > 0 || shape.beta != 0);
        });
      });
    });
  }
};

Gemm::Gemm(const Shape& shape, int threads) : impl_(std::make_unique<Impl>(Impl{shape})) {
  constexpr double kLeastFlopPerThread = 2e5;  // about what waking one costs
  const double most = 2.0 * shape.m * shape.n * shape.k / kLeastFlopPerThread;
  impl_->workspaces.resize(static_cast<std::size_t>(std::clamp<double>(most, 1, threads)));
}

Gemm::~Gemm() = default;

void Gemm::run(const float* a, const float* b, float* c) {
  // Threads form the grid over C whose pieces are nearest to square, which packs the least in all.
  const Shape& shape = impl_->shape;
  const Index parts = std::ssize(impl_->workspaces);
  const auto packed_with = [&](Index down) {
    return Index{shape.n} * down + Index{shape.m} * (parts / down);
  };
  Index down = 1;
  for (Index trial = 2; trial <= parts; ++trial) {
    if (parts % trial == 0 && packed_with(trial) <= packed_with(down)) down = trial;
  }
  in_parallel(static_cast<int>(parts), parts, [&](Index part) {
    const Range panels = Range{0, round_up(shape.n, kPanel) / kPanel}.share(part / down, parts / down);
    const Range columns{panels.first * kPanel,
                        std::min<Index>(shape.n, panels.end() * kPanel) - panels.first * kPanel};
    const Range rows = Range{0, shape.m}.share(part % down, down);
    if (rows.count == 0 || panels.count == 0) return;
    impl_->multiply(a, b, {c, shape.ldc, shape.m}, rows, columns, impl_->workspaces[part]);
  });
}

}  // namespace warpmark::baseline
