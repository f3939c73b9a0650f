// A dumped recurrent network, put to the oracle.
#include <fmt/format.h>

#include <cmath>

#include "harness/studies/dumps/layer_axes.hpp"
#include "harness/studies/dumps/layer_error.hpp"
#include "harness/studies/dumps/units.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::dumps {
namespace {

using validate::Values;

/// Gradients that enter smaller than this lose bits in FP16, and the tolerance does not allow for that: it is
/// derived with the loss scaled up to here.
constexpr double kSmallestGradient = 0x1p-10;

Values scaled(Values values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

/// `in` is the parameters, x, h0, c0, dy, dhn and dcn. Returns every result by its role.
std::map<std::string, Values> run(const LayerView& view, const std::vector<Values>& in,
                                  const oracle::Rounding& rounding) {
  double largest = 0;
  for (const Values& gradient : std::span(in).last(3))
    largest = std::max(largest, validate::size_of(gradient).largest);
  const double scale = rounding.stored && std::isnormal(largest) && largest < kSmallestGradient
                           ? std::ldexp(kSmallestGradient, -std::ilogb(largest))
                           : 1;
  oracle::LayerOutputs out = oracle::run_layer(
      view.shape(),
      {in[0], in[1], in[2], in[3], scaled(in[4], scale), scaled(in[5], scale), scaled(in[6], scale)},
      rounding);

  std::map<std::string, Values> all;
  all["y"] = std::move(out.y);
  all["hn"] = std::move(out.hn);
  all["cn"] = std::move(out.cn);
  all["dx"] = scaled(std::move(out.dx), 1 / scale);
  all["dh0"] = scaled(std::move(out.dh0), 1 / scale);
  all["dc0"] = scaled(std::move(out.dc0), 1 / scale);
  std::span<const double> rest = out.d_parameters;
  for (std::size_t part = 0; !rest.empty(); ++part) {
    for (const std::string parameter : kParameters) {
      const std::span own = rest.first(view.size_of(parameter, part));
      all["d_" + parameter + view.parts()[part].suffix()] = scaled({own.begin(), own.end()}, 1 / scale);
      rest = rest.subspan(own.size());
    }
  }
  return all;
}

std::vector<validate::Output> evaluate(const LayerView& view, const std::vector<std::string>& wanted,
                                       const std::vector<Values>& in, const oracle::Rounding& rounding) {
  std::map<std::string, Values> all = run(view, in, rounding);
  std::vector<validate::Output> outputs;
  for (const std::string& role : wanted) {
    const Named& holder = *view.holder(role);
    const bool is_half = view.source(role).size() < holder.values.size();
    const char* half = !is_half ? "" : contains(role, "_ih") ? ", first half" : ", second half";
    const bool is_gradient = role.starts_with('d');  // and so as large or small as the loss makes it
    outputs.push_back({.name = holder.name + half,
                       .values = std::move(all.at(role)),
                       .scale_group = is_gradient ? 1 : 0,
                       .is_gradient = is_gradient});
  }
  return outputs;
}

class LayerSubject final : public Subject {
 public:
  explicit LayerSubject(const Roles& roles) : roles_(roles), sizes_(layer_sizes(roles)) {}

  std::vector<Axis> axes() const override { return layer_axes(roles_, sizes_); }

  std::string describe(const Convention& convention) const override {
    const oracle::LayerShape shape = view_of(convention).shape();
    const char* cell = sizes_.gates == 3             ? "gru"
                       : sizes_.gates == 4           ? "lstm"
                       : convention.contains("relu") ? "rnn-relu"
                                                     : "rnn-tanh";
    return fmt::format("{}, {}{}inputs {}, hidden {}{}, batch {}, steps {}{}", cell,
                       shape.layers > 1 ? fmt::format("{} layers, ", shape.layers) : "",
                       shape.directions > 1 ? "bidirectional, " : "", shape.inputs, shape.hidden,
                       shape.projection > 0 ? fmt::format(", projected to {}", shape.projection) : "",
                       shape.batch, shape.steps, roles_.has("h0") ? "" : ", from a zero state");
  }

  Posed pose(const Convention& convention, Extent extent) const override {
    const LayerView whole = view_of(convention), view = extent == Extent::whole ? whole : glimpse_of(whole);
    const oracle::LayerShape& shape = view.shape();
    std::vector<std::string> wanted;
    if (shape.layers == whole.shape().layers) wanted.emplace_back("y");
    if (shape.steps == whole.shape().steps) wanted.insert(wanted.end(), {"hn", "cn"});
    if (extent == Extent::whole) {
      wanted.insert(wanted.end(), {"dx", "dh0", "dc0"});
      for (const Part& part : view.parts()) {
        for (const std::string parameter : kParameters) wanted.push_back("d_" + parameter + part.suffix());
      }
    }
    std::erase_if(wanted, [&](const std::string& role) { return view.source(role).empty(); });

    const std::size_t widest =
        std::max(sizes_.inputs, shape.layers > 1 ? sizes_.directions * sizes_.outputs : 0);
    Posed posed{
        .evaluate = std::bind_front(evaluate, view, wanted),
        .roles = wanted,
        .longest_sum = std::max({widest + sizes_.hidden, sizes_.directions * sizes_.gates * sizes_.hidden,
                                 sizes_.outer * sizes_.inner}),
        .tanh_uses = shape.layers * validate::tanh_uses(sizes_.gates == 4 ? Cell::lstm : Cell::gru),
        .has_kinks = shape.cell == oracle::Cell::rnn_relu || shape.hard_slope > 0};
    posed.inputs.push_back(view.parameters());
    for (const char* role : {"x", "h0", "c0"}) posed.inputs.push_back(view.tensor(role));
    const bool goes_backward = wanted.back().starts_with('d');
    for (const char* role : {"dy", "dhn", "dcn"})
      posed.inputs.push_back(goes_backward ? view.tensor(role) : Values{});
    for (const std::string& role : wanted) posed.dumped.push_back(view.tensor(role));
    return posed;
  }

  Findings examine(const Convention& convention, const Posed& whole, const Verdict& verdict) const override {
    return examine_layer(view_of(convention), whole, verdict);
  }

  double glimpse_cost(const Convention& convention) const override {
    constexpr double kCopying = 30, kStep = 5000;  // in readings of the weights, and of a number
    const LayerView view = glimpse_of(view_of(convention));
    double cost = 0;
    for (std::size_t part = 0; part < view.parts().size(); ++part) {
      const std::size_t weights = view.size_of("weight_ih", part) + view.size_of("weight_hh", part);
      cost += (4 * view.shape().steps + kCopying) * (static_cast<double>(weights) + kStep);
    }
    return cost;
  }

  std::optional<double> rough_error(const Convention& convention) const override {
    const LayerView view = view_of(convention);
    if (view.shape().layers > 1 || !can_replay_units(view)) return std::nullopt;
    return error_of_some_units(view);
  }

 private:
  LayerView view_of(const Convention& convention) const { return {roles_, sizes_, convention}; }

  /// Two rows: of the first steps, if y shows them and no later step bears on them; else of the first layer,
  /// if a final state shows that.
  LayerView glimpse_of(const LayerView& view) const {
    const oracle::LayerShape& shape = view.shape();
    if (roles_.has("y") && shape.directions == 1 && !roles_.has("lengths"))
      return view.corner(2, 4, shape.layers);
    return view.corner(2, shape.steps, roles_.has("hn") || roles_.has("cn") ? 1 : shape.layers);
  }

  const Roles& roles_;
  LayerSizes sizes_;
};

}  // namespace

std::unique_ptr<Subject> layer_subject(const Roles& roles) { return std::make_unique<LayerSubject>(roles); }

}  // namespace warpmark::dumps
