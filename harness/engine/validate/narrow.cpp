#include "harness/engine/validate/narrow.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/core/random.hpp"

namespace warpmark::validate {
namespace {

/// A ReLU's input that rounding brings near zero may fall on either side, and the gradient jumps. Errors this
/// many times their size, with both signs, cross every kink that real ones could.
constexpr double kKinkReach = 4;

/// The distance between the format's values around `value`.
double spacing_at(Precision precision, double value) {
  const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7FF0'0000'0000'0000U);
  return std::max(2 * roundoff_of(precision) * binade, precision == Precision::fp16 ? 0x1p-24 : 0x1p-126);
}

/// Tensor cores take TF32 operands by dropping bits, unless the kernel has rounded them.
oracle::Rounding::Rule as_hardware(Precision precision) {
  return [precision](std::span<double> values) {
    for (double& value : values) {
      const double spacing = spacing_at(precision, value);
      value =
          precision == Precision::tf32 ? std::trunc(value / spacing) * spacing : round_to(precision, value);
    }
  };
}

/// To one of the two neighbours, the nearer the likelier, with the error multiplied by `gain`. That has twice
/// the variance of rounding to nearest, and leaves alone a value that the format holds.
oracle::Rounding::Rule at_random(Precision precision, double gain, Random& random) {
  return [precision, gain, &random](std::span<double> values) {
    for (double& value : values) {
      const double spacing = spacing_at(precision, value);
      value += gain * (std::floor(value / spacing + random.unit()) * spacing - value);
    }
  };
}

oracle::Rounding placed(const oracle::Rounding::Rule& rule, Storage storage) {
  return {rule, storage >= Storage::narrow ? rule : nullptr,
          storage >= Storage::narrow_sums ? rule : nullptr};
}

/// How many of a tensor's elements carry its norm: all if they are of one size, and 1 if one dwarfs the rest.
double weighty_elements(const Values& values) {
  const double largest = size_of(values).largest;
  double squares = 0, fourths = 0;
  for (const double value : values) {
    const double square = largest > 0 ? value / largest * (value / largest) : 1;
    squares += square;
    fourths += square * square;
  }
  return fourths > 0 ? squares * squares / fourths : 1;
}

}  // namespace

double round_to(Precision precision, double value) {
  const double spacing = spacing_at(precision, value);
  return std::isfinite(value) ? std::nearbyint(value / spacing) * spacing : value;
}

Storage storage_of(const Facts& facts) {
  return std::ranges::count(facts, kNarrowStorage) > 0 ? Storage::narrow : Storage::fp32;
}

std::vector<Expectation> expect_narrow(const EvaluateRounded& evaluate, const Arithmetic& arithmetic,
                                       Storage storage, bool has_kinks) {
  std::vector<Output> reference = evaluate({});
  std::vector<Size> moved(reference.size());
  const auto observe = [&](const oracle::Rounding::Rule& rule, double gain) {
    const std::vector<Output> outputs = evaluate(placed(rule, storage));
    for (std::size_t i = 0; i < moved.size(); ++i) {
      const Size change = distance(outputs[i].values, reference[i].values);
      const double share = reference[i].is_gradient ? 1 : 1 / gain;
      moved[i] = {std::max(moved[i].norm, share * change.norm),
                  std::max(moved[i].largest, share * change.largest)};
    }
  };
  observe(as_hardware(arithmetic.precision), 1);
  const double gain = has_kinks ? kKinkReach : 1;
  for (std::uint64_t run = 0; run < 4; ++run) {
    Random random(has_kinks ? run / 2 : run);
    observe(at_random(arithmetic.precision, has_kinks && run % 2 == 1 ? -gain : gain, random), gain);
  }

  constexpr double kMargin = 1.5, kWorstOverTypical = 4;
  const Values floors = floors_of(reference, arithmetic);
  std::vector<Expectation> expectations;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    // The norm of an error that lies in few elements varies from run to run, and may be small in all five.
    const double luck = 4 / std::sqrt(weighty_elements(reference[i].values));
    // Tensor cores cut off, and do not round, a sum after every 8 or 16 terms.
    const double cuts = static_cast<double>(std::max(arithmetic.longest_sum, reference[i].terms)) / 8;
    const double rounding = 4 * sum_rounding(arithmetic, reference[i]) + 0x1p-23 * cuts +
                            luck * roundoff_of(arithmetic.precision);
    const Size size = size_of(reference[i].values);
    const auto count = static_cast<double>(reference[i].values.size());
    const Size allowed{
        rounding * size.norm + kMargin * (1 + luck) * moved[i].norm + floors[i] * std::sqrt(count),
        kWorstOverTypical * (rounding * size.largest + (1 + luck) * moved[i].largest + floors[i])};
    expectations.emplace_back(std::move(reference[i]), allowed);
  }
  return expectations;
}

}  // namespace warpmark::validate
