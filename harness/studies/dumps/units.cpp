#include "harness/studies/dumps/units.hpp"

#include <cmath>
#include <numeric>

namespace warpmark::dumps {
namespace {

using validate::Values;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// One unit at one step of one row.
struct Sample {
  int position = 0;              // steps since the row began, in this direction
  std::span<const double> x, h;  // of the whole layer, before the step
  double h_before = 0, h_after = 0, c0 = 0;
  std::array<double, 4> input{}, state{};  // W x + b and W h + b, for each gate
};

/// One direction of the top layer.
class TopLayer {
 public:
  TopLayer(const LayerView& view, int direction)
      : view_(view),
        direction_(direction),
        x_(view.tensor("x")),
        y_(view.tensor("y")),
        h0_(view.tensor("h0")),
        c0_(view.tensor("c0")) {
    const oracle::LayerShape& shape = view.shape();
    if (shape.layers > 1) {
      const LayerView below = view.corner(shape.batch, shape.steps, shape.layers - 1);
      x_ = oracle::run_layer(below.shape(), {below.parameters(), x_, h0_, c0_}).y;
    }
    for (Values* state : {&h0_, &c0_}) state->resize(view.parts().size() * shape.batch * shape.hidden);
  }

  /// Row after row, each in the order of its steps.
  std::vector<Sample> samples(std::size_t unit) const {
    const oracle::LayerShape& shape = view_.shape();
    const std::size_t part = view_.parts().size() - shape.directions + direction_;
    const std::size_t batch = shape.batch, hidden = shape.hidden, inputs = x_.size() / shape.steps / batch;
    std::vector<Sample> all;
    for (int row = 0; row < shape.batch; ++row) {
      const std::size_t first = (part * batch + row) * hidden;
      std::span h = std::span(h0_).subspan(first, hidden);
      for (int position = 0; position < view_.length(row); ++position) {
        const std::size_t line =
            (direction_ == 0 ? position : view_.length(row) - 1 - position) * batch + row;
        const std::span next = std::span(y_).subspan((line * shape.directions + direction_) * hidden, hidden);
        all.push_back({position, std::span(x_).subspan(line * inputs, inputs), h, h[unit], next[unit],
                       c0_[first + unit]});
        h = next;
      }
    }
    const std::string suffix = view_.parts()[part].suffix();
    for (std::size_t gate = 0; gate < view_.gates(); ++gate) {
      const auto row = [&](const char* parameter) { return view_.gate_row(parameter + suffix, gate, unit); };
      const Values w_ih = row("weight_ih"), w_hh = row("weight_hh"), b_ih = row("bias_ih"),
                   b_hh = row("bias_hh");
      for (Sample& sample : all) {
        sample.input[gate] = dot(w_ih, sample.x) + b_ih[0];
        sample.state[gate] = dot(w_hh, sample.h) + b_hh[0];
      }
    }
    return all;
  }

 private:
  const LayerView& view_;
  int direction_;
  Values x_, y_, h0_, c0_;
};

/// What the cell gives, less what was dumped. A reset before the product would need the reset gate of every
/// unit, and is only approximated by one after it.
Values errors_of(const oracle::LayerShape& shape, const std::vector<Sample>& samples) {
  Values errors;
  double c = 0;
  for (const Sample& s : samples) {
    const auto sum = [&](int index) { return s.input[index] + s.state[index]; };
    const auto gate = [&](int index) {
      return shape.hard_slope > 0 ? std::clamp(shape.hard_slope * sum(index) + 0.5, 0.0, 1.0)
                                  : 1 / (1 + std::exp(-sum(index)));
    };
    double h = 0;
    if (shape.cell == oracle::Cell::lstm) {
      c = gate(1) * (s.position == 0 ? s.c0 : c) + gate(0) * std::tanh(sum(2));
      h = gate(3) * std::tanh(c);
    } else if (shape.cell == oracle::Cell::gru || shape.cell == oracle::Cell::gru_reset_first) {
      h = std::lerp(std::tanh(s.input[2] + gate(0) * s.state[2]), s.h_before, gate(1));
    } else {
      h = shape.cell == oracle::Cell::rnn_tanh ? std::tanh(sum(0)) : std::max(sum(0), 0.0);
    }
    errors.push_back(h - s.h_after);
  }
  return errors;
}

/// The step p that minimises |errors + slopes p|² + damping |p|², by Gauss-Jordan on the normal equations.
Values damped_step(const std::vector<Values>& slopes, const Values& errors, double damping) {
  const std::size_t count = slopes.size();
  std::vector<Values> rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const Values& other : slopes) rows[i].push_back(dot(slopes[i], other));
    rows[i][i] += damping;
    rows[i].push_back(-dot(slopes[i], errors));
  }
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t other = 0; other < count; ++other) {
      const double factor = other == i ? 0 : rows[other][i] / rows[i][i];
      for (std::size_t j = i; j <= count; ++j) rows[other][j] -= factor * rows[i][j];
    }
  }
  Values step;
  for (std::size_t i = 0; i < count; ++i) step.push_back(rows[i][count] / rows[i][i]);
  return step;
}

/// The least sum of squares of errors(p) that Levenberg-Marquardt finds from p = 0.
double least_squares(std::size_t count, const std::function<Values(const Values&)>& errors_at) {
  constexpr double kNudge = 1e-6;
  Values p(count), errors = errors_at(p);
  double damping = 1e-3;
  for (int iteration = 0; iteration < 16; ++iteration) {
    std::vector<Values> slopes;
    for (std::size_t i = 0; i < count; ++i) {
      Values nudged = p;
      nudged[i] += kNudge;
      Values& slope = slopes.emplace_back(errors_at(nudged));
      std::ranges::transform(slope, errors, slope.begin(),
                             [](double a, double b) { return (a - b) / kNudge; });
    }
    Values next = damped_step(slopes, errors, damping);
    std::ranges::transform(next, p, next.begin(), std::plus());
    const Values next_errors = errors_at(next);
    const bool is_better = dot(next_errors, next_errors) < dot(errors, errors);
    if (is_better) std::tie(p, errors) = std::pair(next, next_errors);
    damping *= is_better ? 0.2 : 10;
  }
  return dot(errors, errors);
}

/// What may change in a gate: its two biases, and the scale of its two products or else every weight.
struct Change {
  bool of_every_weight = false;
  int from = 0;

  std::size_t count(const Sample& sample) const {
    return 2 + (of_every_weight ? sample.x.size() + sample.h.size() : 2);
  }

  std::vector<Sample> applied(std::vector<Sample> samples, std::size_t gate,
                              std::span<const double> p) const {
    for (Sample& s : samples) {
      if (s.position < from) continue;
      s.input[gate] += p[0] + (of_every_weight ? dot(s.x, p.subspan(2)) : p[2] * s.input[gate]);
      s.state[gate] += p[1] + (of_every_weight ? dot(s.h, p.last(s.h.size())) : p[3] * s.state[gate]);
    }
    return samples;
  }
};

}  // namespace

bool can_replay_units(const LayerView& view) { return view.roles().has("y") && view.shape().projection == 0; }

double error_of_some_units(const LayerView& view) {
  const LayerView corner = view.corner(2, 3, 1);
  const TopLayer layer(corner, 0);
  const int hidden = view.shape().hidden, units = std::min(hidden, 4);
  double sum = 0;
  for (int i = 1; i <= units; ++i) {
    const Values errors = errors_of(corner.shape(), layer.samples(hidden * i / units - 1));
    sum += dot(errors, errors);
  }
  return sum;
}

std::optional<std::size_t> gate_at_fault(const LayerView& view, int direction, int from) {
  constexpr int kSamples = 256, kUnits = 4, kMostUnknowns = 64;
  const oracle::LayerShape& shape = view.shape();
  if (!can_replay_units(view) || view.gates() == 1 || shape.cell == oracle::Cell::gru_reset_first)
    return std::nullopt;
  const int steps = shape.directions == 1 ? std::min(shape.steps, from + 32) : shape.steps;
  const LayerView corner = view.corner(std::max(1, kSamples / (steps - from)), steps, shape.layers);
  const TopLayer layer(corner, direction);

  std::multimap<double, std::vector<Sample>> worst;
  for (int unit = 0; unit < shape.hidden; unit += 1 + shape.hidden / 128) {
    std::vector<Sample> samples = layer.samples(unit);
    const Values errors = errors_of(shape, samples);
    worst.emplace(dot(errors, errors), std::move(samples));
    if (worst.size() > kUnits) worst.erase(worst.begin());
  }
  const std::vector<Sample>& any = worst.begin()->second;
  const std::size_t evidence =
      std::ranges::count_if(any, [&](const Sample& s) { return s.position >= from; });

  for (const Change change : {Change{false, from}, Change{true, from}}) {
    const std::size_t unknowns = change.count(any[0]);
    if (unknowns > kMostUnknowns || 2 * unknowns > evidence) break;  // any gate would fit
    double before = 0;
    Values left(view.gates());
    for (const auto& unit : worst) {
      before += unit.first;
      for (std::size_t gate = 0; gate < left.size(); ++gate) {
        left[gate] += least_squares(unknowns, [&](const Values& p) {
          return errors_of(shape, change.applied(unit.second, gate, p));
        });
      }
    }
    // It must take away nine tenths of the error, and leave a fifth of what any other gate leaves.
    const auto best = std::ranges::min_element(left);
    const auto is_rival = [&](double other) { return other <= 25 * *best; };
    if (100 * *best < before && std::ranges::count_if(left, is_rival) == 1) return best - left.begin();
  }
  return std::nullopt;
}

}  // namespace warpmark::dumps
