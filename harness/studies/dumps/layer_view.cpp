#include "harness/studies/dumps/layer_view.hpp"

#include <cmath>
#include <numeric>

#include "harness/studies/dumps/layer_axes.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::dumps {

using validate::Values;

LayerView::LayerView(const Roles& roles, const LayerSizes& sizes, const Convention& convention)
    : roles_(&roles),
      sizes_(sizes),
      order_(sizes.gates == 1 ? gate_letters(1) : after(*convention.lower_bound("gates="), "gates=")),
      is_batch_first_(convention.contains("batch-first")),
      is_reversed_(convention.contains("reverse")),
      z_replaces_(convention.contains("z-replaces")),
      has_forget_bias_(convention.contains("forget-bias=1")) {
  const auto layout = [&](const std::string& which) {
    return convention.contains("transposed-" + which)         ? Layout::transposed
           : convention.contains("transposed-gates-" + which) ? Layout::gates_transposed
                                                              : Layout::plain;
  };
  ih_ = layout("ih");
  hh_ = layout("hh");

  using enum oracle::Cell;
  const auto gru_kind = convention.contains("reset-before") ? gru_reset_first : gru;
  const auto rnn_kind = convention.contains("relu") ? rnn_relu : rnn_tanh;
  shape_ = {
      .cell = sizes.gates == 3   ? gru_kind
              : sizes.gates == 4 ? lstm
                                 : rnn_kind,
      .inputs = static_cast<int>(sizes.inputs),
      .hidden = static_cast<int>(sizes.hidden),
      .batch = static_cast<int>(is_batch_first_ ? sizes.outer : sizes.inner),
      .steps = static_cast<int>(is_batch_first_ ? sizes.inner : sizes.outer),
      .layers = static_cast<int>(roles.parts.size() / sizes.directions),
      .directions = static_cast<int>(sizes.directions),
      .projection = roles.has("weight_hr" + roles.parts[0].suffix()) ? static_cast<int>(sizes.outputs) : 0,
      .hard_slope = convention.contains("hard-sigmoid")     ? 0.2
                    : convention.contains("hard-sigmoid-6") ? 1.0 / 6
                                                            : 0};
  if (convention.contains("packed"))
    shape_.lengths.assign(roles.at("lengths").values.begin(), roles.at("lengths").values.end());
  for (int row = 0; row < shape_.batch; ++row) {
    rows_.push_back(row);
    lengths_.push_back(length(row));
  }
}

LayerView LayerView::corner(int rows, int steps, int layers) const {
  LayerView view = *this;
  oracle::LayerShape& shape = view.shape_;
  shape.batch = std::min(shape.batch, rows);
  shape.steps = std::min(shape.steps, steps);
  shape.layers = std::min(shape.layers, layers);
  view.rows_.resize(shape.batch);
  if (roles_->has("lengths")) {
    const Values& lengths = roles_->at("lengths").values;
    const auto shortest = static_cast<int>(std::ranges::min_element(lengths) - lengths.begin());
    view.rows_.back() = std::max(view.rows_.back(), shortest);
  }
  if (shape.lengths.empty()) return view;
  shape.lengths.clear();
  for (const int row : view.rows_) shape.lengths.push_back(std::min(lengths_[row], shape.steps));
  return view;
}

std::span<const Part> LayerView::parts() const {
  return std::span(roles_->parts).first(shape_.layers * sizes_.directions);
}

int LayerView::step_in_file(int step, int row) const {
  const int length = lengths_[rows_[row]];
  return is_reversed_ && step < length ? length - 1 - step : step;
}

const Named* LayerView::holder(const std::string& role) const {
  std::string name = role;
  if (const std::size_t bias = role.find("bias_"); bias != std::string::npos && !roles_->has(role))
    name.erase(bias + std::string_view("bias").size(), std::string_view("_ih").size());
  return roles_->has(name) ? &roles_->at(name) : nullptr;
}

std::span<const double> LayerView::source(const std::string& role) const {
  const Named* named = holder(role);
  if (named == nullptr) return {};
  const std::span values = named->values;
  const std::size_t one = sizes_.gates * sizes_.hidden;
  return roles_->has(role) ? values : contains(role, "_ih") ? values.first(one) : values.subspan(one);
}

Values LayerView::tensor(const std::string& role) const {
  const std::span values = source(role);
  if (values.empty() || contains(role, "_hr")) return {values.begin(), values.end()};
  if (role.ends_with('x') || role.ends_with('y')) return sequence(role);
  if (!contains(role, "_l")) return states(role);
  Values result;
  for (std::size_t gate = 0; gate < sizes_.gates; ++gate) append_gate(result, role, gate, 0, sizes_.hidden);
  return result;
}

Values LayerView::parameters() const {
  std::size_t size = 0;
  for (std::size_t part = 0; part < parts().size(); ++part) {
    for (const char* parameter : kParameters) size += size_of(parameter, part);
  }
  Values all;
  all.reserve(size);
  for (const Part& part : parts()) {
    for (const std::string parameter : std::span(kParameters).first<4>()) {
      for (std::size_t gate = 0; gate < sizes_.gates; ++gate)
        append_gate(all, parameter + part.suffix(), gate, 0, sizes_.hidden);
    }
    std::ranges::copy(source("weight_hr" + part.suffix()), std::back_inserter(all));
  }
  return all;
}

Values LayerView::gate_row(const std::string& role, std::size_t gate, std::size_t unit) const {
  Values row;
  append_gate(row, role, gate, unit, 1);
  return row;
}

std::size_t LayerView::size_of(std::string_view parameter, std::size_t part) const {
  if (parameter == "weight_hr") return shape_.projection * sizes_.hidden;
  const std::size_t inputs = part < sizes_.directions ? sizes_.inputs : sizes_.directions * sizes_.outputs;
  const std::size_t width = parameter == "weight_ih" ? inputs : parameter == "weight_hh" ? sizes_.outputs : 1;
  return sizes_.gates * sizes_.hidden * width;
}

/// Padding comes out as zero. That of a result is kept, to be judged, unless it is all one value.
Values LayerView::sequence(const std::string& role) const {
  const std::span values = source(role);
  const std::size_t width = role.ends_with('x') ? sizes_.inputs : sizes_.directions * sizes_.outputs;
  const std::size_t batch = lengths_.size(), steps = values.size() / width / batch;
  Values result(width * shape_.batch * shape_.steps);
  std::vector<std::span<double>> padding;
  for (int row = 0; row < shape_.batch; ++row) {
    for (int step = 0; step < shape_.steps; ++step) {
      const std::size_t time = step_in_file(step, row);
      if (time >= steps) continue;
      const std::size_t line = is_batch_first_ ? rows_[row] * steps + time : time * batch + rows_[row];
      const std::span to =
          std::span(result).subspan((std::size_t{1} * step * shape_.batch + row) * width, width);
      std::ranges::copy(values.subspan(line * width, width), to.begin());
      if (step >= length(row)) padding.push_back(to);
    }
  }
  const auto is_filler = [&](double value) {
    return value == padding[0][0] || (std::isnan(value) && std::isnan(padding[0][0]));
  };
  const auto is_filled = [&](std::span<double> line) { return std::ranges::all_of(line, is_filler); };
  if (is_input(role) || (role == "y" && std::ranges::all_of(padding, is_filled))) {
    for (const std::span<double> line : padding) std::ranges::fill(line, 0);
  }
  return result;
}

Values LayerView::states(const std::string& role) const {
  const std::size_t width = contains(role, "c") ? sizes_.hidden : sizes_.outputs;
  Values result;
  for (std::size_t part = 0; part < parts().size(); ++part) {
    for (const int row : rows_)
      std::ranges::copy(source(role).subspan((part * lengths_.size() + row) * width, width),
                        std::back_inserter(result));
  }
  return result;
}

void LayerView::append_gate(Values& to, const std::string& role, std::size_t gate, std::size_t first,
                            std::size_t units) const {
  const std::span values = source(role);
  const std::size_t hidden = sizes_.hidden, rows = sizes_.gates * hidden, width = values.size() / rows;
  const char letter = gate_letters(sizes_.gates)[gate];
  const double offset = has_forget_bias_ && letter == 'f' && role.starts_with("bias_ih") ? 1 : 0;
  if (values.empty()) return to.resize(to.size() + units, offset);

  const Layout layout = contains(role, "bias") ? Layout::plain : contains(role, "_ih") ? ih_ : hh_;
  const std::size_t start = order_.find(letter) * hidden * (layout == Layout::transposed ? 1 : width);
  const std::size_t unit_stride = layout == Layout::plain ? width : 1;
  const std::size_t column_stride = layout == Layout::plain        ? 1
                                    : layout == Layout::transposed ? rows
                                                                   : hidden;
  const double sign = z_replaces_ && letter == 'z' ? -1 : 1;  // 1 - sigmoid(a) = sigmoid(-a)
  std::size_t next = to.size();
  to.resize(next + units * width);
  for (std::size_t unit = first; unit < first + units; ++unit) {
    for (std::size_t column = 0; column < width; ++column)
      to[next++] = sign * values[start + unit * unit_stride + column * column_stride] + offset;
  }
}

}  // namespace warpmark::dumps
