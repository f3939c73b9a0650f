#include "harness/studies/dumps/layer_error.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "harness/studies/dumps/layer_axes.hpp"
#include "harness/studies/dumps/units.hpp"
#include "harness/support/text/phrases.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::dumps {
namespace {

using validate::Values;

/// A result that failed its check, as its differences from the oracle over the oracle's root mean square.
struct Miss {
  std::string name;
  Values errors;
  double tolerance = 0, worst_tolerance = 0;

  Miss(const Values& dumped, const Values& oracle, const Check& check)
      : name(check.name), tolerance(check.tolerance) {
    const validate::Size size = validate::size_of(oracle);
    const double scale = size.norm > 0 ? size.norm / std::sqrt(static_cast<double>(oracle.size())) : 1;
    worst_tolerance = check.worst_tolerance * (size.norm > 0 ? size.largest / scale : 1);
    for (std::size_t i = 0; i < oracle.size(); ++i) errors.push_back(std::abs(dumped[i] - oracle[i]) / scale);
  }

  /// One of `count` equal blocks.
  std::span<const double> block(std::size_t index, std::size_t count) const {
    return std::span(errors).subspan(errors.size() / count * index, errors.size() / count);
  }

  /// A piece may have more than its share of the rounding.
  bool is_wrong(std::span<const double> piece) const {
    return !piece.empty() && (std::ranges::max(piece) > worst_tolerance || rms(piece) > 2 * tolerance);
  }

  static double rms(std::span<const double> piece) {
    double sum = 0;
    for (const double error : piece) sum += error * error;
    return std::sqrt(sum / static_cast<double>(piece.size()));
  }
};

/// Of the error along a sequence, from the first wrong step on.
struct Course {
  int position = 0;       // how many steps came before, in the order in which they were computed
  std::string text;       // "step 3, and grows ..."
  bool is_broad = false;  // in the first wrong step, and not just in a few of its elements
  bool may_fade = false, may_last = false;
};

std::string gate_name(char letter) {
  static const std::map<char, const char*> kNames{{'r', "reset"}, {'z', "update"}, {'n', "candidate"},
                                                  {'i', "input"}, {'f', "forget"}, {'g', "candidate"},
                                                  {'o', "output"}};
  return fmt::format("the {} gate ({})", kNames.at(letter), letter);
}

bool underflows(const Named& tensor) {
  const auto is_subnormal = [](double value) { return value != 0 && std::abs(value) < 0x1p-14; };
  return tensor.dtype == "F16" && 2 * std::ranges::count_if(tensor.values, is_subnormal) >
                                      std::ssize(tensor.values) - std::ranges::count(tensor.values, 0.0);
}

class Examiner {
 public:
  Examiner(const LayerView& view, const Posed& posed, const Verdict& verdict)
      : view_(view), shape_(view.shape()), roles_(view.roles()) {
    for (std::size_t i = 0; i < posed.roles.size(); ++i) {
      const Check& check = verdict.checks[i];
      if (check.passed()) {
        has_right_gradient_ |= posed.roles[i].starts_with('d');
      } else if (validate::size_of(posed.dumped[i]).norm == 0) {
        say(check.name + " is all zeros");
      } else {
        misses_.try_emplace(posed.roles[i], posed.dumped[i], verdict.expected[i].values(), check);
      }
    }
  }

  Findings findings() && {
    if (miss("y") != nullptr) {
      examine_outputs(*miss("y"));
    } else if (miss("hn") != nullptr || miss("cn") != nullptr) {
      examine_states();
    } else if (!misses_.empty()) {
      examine_gradients();
    }
    return std::move(findings_);
  }

 private:
  void say(std::string clause) { findings_.clauses.push_back(std::move(clause)); }

  const Miss* miss(const std::string& role) const {
    return misses_.contains(role) ? &misses_.at(role) : nullptr;
  }

  std::string name_of(const Part& part) const {
    return fmt::format("layer {}{}", part.layer,
                       shape_.directions == 1 ? ""
                       : part.reverse         ? "'s reverse direction"
                                              : "'s forward direction");
  }

  /// Of the lowest layer that has one, the directions whose final state is wrong.
  std::vector<Part> parts_with_wrong_states() const {
    std::vector<Part> wrong;
    const std::span parts = view_.parts();
    for (std::size_t i = 0; i < parts.size() && (wrong.empty() || wrong[0].layer == parts[i].layer); ++i) {
      const auto is_wrong = [&](const Miss* state) {
        return state != nullptr && state->is_wrong(state->block(i, parts.size()));
      };
      if (is_wrong(miss("hn")) || is_wrong(miss("cn"))) wrong.push_back(parts[i]);
    }
    return wrong;
  }

  std::string name_of(const std::vector<Part>& of_one_layer) const {
    return of_one_layer.size() == 1 ? name_of(of_one_layer[0])
                                    : fmt::format("both directions of layer {}", of_one_layer[0].layer);
  }

  /// In one of `halves` of each line of the sequence.
  std::optional<Course> course_of(const Miss& sequence, int half, int halves, bool backwards) const {
    const std::size_t pieces = std::size_t{1} * shape_.steps * shape_.batch * halves;
    std::vector<Values> steps;
    std::optional<Course> course;
    for (int position = 0; position < shape_.steps; ++position) {
      Values errors;
      std::pair<double, int> worst{-1, 0};
      for (int row = 0; row < shape_.batch; ++row) {
        if (position >= view_.length(row)) continue;
        const int step = backwards ? view_.length(row) - 1 - position : position;
        const std::span line =
            sequence.block((std::size_t{1} * step * shape_.batch + row) * halves + half, pieces);
        errors.insert(errors.end(), line.begin(), line.end());
        worst = std::max(worst, {std::ranges::max(line), view_.step_in_file(step, row)});
      }
      if (!course && sequence.is_wrong(errors)) {
        const auto touched =
            std::ranges::count_if(errors, [&](double error) { return error > worst.first / 50; });
        course = {position, fmt::format("step {}", worst.second),
                  touched > 1 && 4 * touched > std::ssize(errors)};
      }
      if (course && !errors.empty()) steps.push_back(std::move(errors));
    }
    if (!course) return course;

    const double first = Miss::rms(steps.front()), last = Miss::rms(steps.back());
    course->may_fade = steps.size() < 4 || last < 0.75 * first;
    course->may_last = steps.size() < 4 || last > first / 2;
    if (steps.size() == 1) return course;
    if (std::ranges::count_if(steps, [&](const Values& errors) { return sequence.is_wrong(errors); }) == 1) {
      course->text += ", and is gone a step later";
    } else {
      course->text += fmt::format(", and {} from {:.1e} to {:.1e} over {} steps",
                                  last > 2 * first   ? "grows"
                                  : last < first / 2 ? "fades"
                                                     : "stays about level,",
                                  first, last, steps.size());
    }
    return course;
  }

  /// Whether y is what the oracle gives if every step starts afresh from `h0` and `c0`, which may be empty.
  bool restarts_every_step(const Miss& y, bool from_first_state) const {
    const LayerView corner = view_.corner(2, 4, shape_.layers);
    oracle::LayerShape shape = corner.shape();
    if (shape.steps == 1) return false;
    const auto for_every_step = [&](const std::string& role) {
      const Values states = from_first_state ? corner.tensor(role) : Values{};
      const std::size_t size = states.size() / corner.parts().size();
      Values all;
      for (std::size_t i = 0; i < corner.parts().size() * shape.steps; ++i)
        std::ranges::copy(std::span(states).subspan(i / shape.steps * size, size), std::back_inserter(all));
      return all;
    };
    const Values h0 = for_every_step("h0"), c0 = for_every_step("c0"), dumped = corner.tensor("y");
    shape.lengths.clear();
    for (int i = 0; i < shape.steps * shape.batch; ++i)
      shape.lengths.push_back(i / shape.batch < corner.length(i % shape.batch) ? 1 : 0);
    shape.batch *= std::exchange(shape.steps, 1);
    const Values afresh = oracle::run_layer(shape, {corner.parameters(), corner.tensor("x"), h0, c0}).y;
    const double error = validate::distance(dumped, afresh).norm / validate::size_of(afresh).norm;
    return error < 2 * y.tolerance && error < Miss::rms(y.errors) / 4;
  }

  /// Whether a row of y ends in a step of zeros, as pad_packed_sequence leaves it, where the oracle does not.
  bool looks_padded(const Miss& y) const {
    const Values dumped = view_.tensor("y");
    const std::size_t lines = std::size_t{1} * shape_.steps * shape_.batch, width = dumped.size() / lines;
    for (std::size_t line = lines - shape_.batch; line < lines; ++line) {
      const std::span last = std::span(dumped).subspan(line * width, width);
      if (std::ranges::count(last, 0.0) == std::ssize(last) && y.is_wrong(y.block(line, lines))) return true;
    }
    return false;
  }

  void examine_outputs(const Miss& y) {
    if (!roles_.has("lengths") && shape_.cell != oracle::Cell::rnn_relu && looks_padded(y))
      return say(
          fmt::format("some rows of {} end in zeros; if the batch was packed, dump its lengths", y.name));
    for (const bool from_first_state : {false, true}) {
      if (findings_.name_the_cause || (from_first_state && !roles_.has("h0"))) break;
      findings_.name_the_cause = restarts_every_step(y, from_first_state);
      if (findings_.name_the_cause)
        say(fmt::format("the state is not carried: every step starts from {}",
                        from_first_state ? "h0" : "zero"));
    }

    const std::span top = view_.parts().last(shape_.directions);
    const std::vector<Part> wrong = parts_with_wrong_states();
    const bool is_below = !wrong.empty() && wrong[0].layer < top[0].layer;
    if (is_below)
      say(fmt::format("the error starts in {}, the lowest layer whose final state is wrong", name_of(wrong)));
    bool is_placed = is_below, may_lack_state = false, may_lack_bias = false;
    for (int direction = 0; direction < shape_.directions; ++direction) {
      const std::optional<Course> course = course_of(y, direction, shape_.directions, direction == 1);
      if (!course) continue;
      is_placed = true;
      const std::optional<std::size_t> gate = is_below || findings_.name_the_cause
                                                  ? std::nullopt
                                                  : gate_at_fault(view_, direction, course->position);
      if (gate || shape_.layers == 1 || (!wrong.empty() && !is_below)) {
        say(fmt::format("the error starts in {}{} at {}", name_of(top[direction]),
                        gate ? ", in " + gate_name(gate_letters(view_.gates())[*gate]) + ',' : "",
                        course->text));
      } else if (!is_below || shape_.directions == 1) {  // two directions below spread it over every step
        say(fmt::format("the error reaches {}{} at {}", y.name,
                        shape_.directions == 1 ? ""
                        : direction == 0       ? "'s forward half"
                                               : "'s reverse half",
                        course->text));
      }
      if (course->position > 0 || !course->is_broad || findings_.name_the_cause) continue;
      may_lack_state |= !gate && (course->may_fade || (shape_.layers > 1 && shape_.directions > 1));
      may_lack_bias |= course->may_last || gate;
    }
    if (!is_placed) say(where_else(y));
    if (shape_.layers > 1 && !roles_.has("hn") && !roles_.has("cn"))
      say("with hn, the dump would show which layers are right");
    hint_at_omissions(may_lack_state, may_lack_bias);
  }

  /// For a sequence in which no live step is wrong by itself.
  std::string where_else(const Miss& sequence) const {
    return std::ranges::max(sequence.errors) > sequence.worst_tolerance && !shape_.lengths.empty()
               ? sequence.name + " is wrong only in its padding, which should be zero"
               : "the error is spread thinly over " + sequence.name;
  }

  void examine_states() {
    const std::vector<Part> wrong = parts_with_wrong_states();
    const std::string where = wrong.empty() ? "" : " in " + name_of(wrong);
    if (roles_.has("y"))
      return say(fmt::format("{} agrees, yet the final state is wrong{}", roles_.at("y").name, where));
    say(fmt::format("the final state is {}wrong{}; with y, the dump would show from which step",
                    shape_.layers > 1 && !wrong.empty() ? "first " : "", where));
    const Miss& state = *(miss("hn") != nullptr ? miss("hn") : miss("cn"));
    const bool is_broad = std::ranges::count_if(state.errors, [&](double error) {
                            return error > state.worst_tolerance;
                          }) > std::max(1, shape_.batch * shape_.outputs() / 4);
    hint_at_omissions(is_broad, is_broad);
  }

  void hint_at_omissions(bool may_lack_state, bool may_lack_bias) {
    if (may_lack_state && !roles_.has("h0")) {
      say(view_.gates() == 4 && !roles_.has("c0") ? "if the first state was not zero, dump h0 too, and c0"
                                                  : "if the first state was not zero, dump h0 too");
    } else if (may_lack_state && view_.gates() == 4 && !roles_.has("c0")) {
      say("if the first cell state was not zero, dump c0 too");
    }
    const auto lacks_bias = [&](const Part& part) {
      return view_.holder("bias_ih" + part.suffix()) == nullptr ||
             view_.holder("bias_hh" + part.suffix()) == nullptr;
    };
    if (may_lack_bias && std::ranges::any_of(view_.parts(), lacks_bias))
      say("if it has biases, dump those too");
  }

  /// Of the highest layer that has any, where the backward pass meets the error first.
  void examine_parameter_gradients() {
    std::optional<int> highest;
    for (auto part = view_.parts().rbegin();
         part != view_.parts().rend() && highest.value_or(part->layer) == part->layer; ++part) {
      std::vector<std::string> names, gates;
      std::set<std::size_t> wrong_gates;
      for (const std::string parameter : kParameters) {
        const Miss* gradient = miss("d_" + parameter + part->suffix());
        if (gradient == nullptr) continue;
        names.push_back(gradient->name);
        for (std::size_t gate = 0; gate < view_.gates(); ++gate) {
          if (parameter == "weight_hr" || gradient->is_wrong(gradient->block(gate, view_.gates())))
            wrong_gates.insert(gate);
        }
      }
      if (names.empty()) continue;
      highest = part->layer;
      if (wrong_gates.size() < view_.gates()) {
        for (const std::size_t gate : wrong_gates)
          gates.push_back(gate_name(gate_letters(view_.gates())[gate]));
      }
      say(fmt::format("in {}{}, {} {} wrong{}", name_of(*part),
                      shape_.layers > 1 ? ", the highest layer with a wrong gradient" : "", some_of(names),
                      names.size() == 1 ? "is" : "are",
                      gates.empty() ? "" : ", only in " + join(gates, " and ")));
    }
  }

  void examine_gradients() {
    if (misses_.size() == 1) {
      const Miss& only = misses_.begin()->second;
      const auto count =
          std::ranges::count_if(only.errors, [&](double error) { return error > only.worst_tolerance; });
      say(count == 0
              ? "the error is spread thinly over " + only.name
              : fmt::format("{} is wrong in {} of its {} elements", only.name, count, only.errors.size()));
    }
    examine_parameter_gradients();

    bool may_enter_at_end = !has_right_gradient_ && misses_.size() > 1;
    if (const Miss* dx = miss("dx"); dx != nullptr && shape_.directions == 1) {
      const std::optional<Course> course = course_of(*dx, 0, 1, true);
      say(course ? fmt::format("going backwards, the error reaches {} at {}", dx->name, course->text)
                 : where_else(*dx));
      may_enter_at_end &= course && course->position == 0 && course->is_broad && course->may_fade;
    }
    const auto has_underflow = [&](const char* role) {
      return roles_.has(role) && underflows(roles_.at(role));
    };
    if (std::ranges::any_of(std::array{"dy", "dhn", "dcn", "dx"}, has_underflow))
      return say("its gradients are below fp16's normal range and lose bits, so scale the loss");
    std::vector<std::string> absent;
    if (!roles_.has("dhn")) absent.emplace_back("dhn");
    if (!roles_.has("dcn") && view_.gates() == 4) absent.emplace_back("dcn");
    if (may_enter_at_end && !absent.empty())
      say("if the loss uses the final state, dump its gradient as " + join(absent, " and "));
    if (!has_right_gradient_ && !roles_.has("dy")) say("if the loss uses y, dump its gradient as dy");
  }

  const LayerView& view_;
  const oracle::LayerShape& shape_;
  const Roles& roles_;
  std::map<std::string, Miss> misses_;  // by role
  bool has_right_gradient_ = false;
  Findings findings_;
};

}  // namespace

Findings examine_layer(const LayerView& view, const Posed& posed, const Verdict& verdict) {
  return Examiner(view, posed, verdict).findings();
}

}  // namespace warpmark::dumps
