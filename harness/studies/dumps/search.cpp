#include "harness/studies/dumps/search.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace warpmark::dumps {
namespace {

/// Every convention, those that depart on the fewest axes first.
std::vector<Convention> conventions(const std::vector<Axis>& axes) {
  std::vector<std::pair<int, Convention>> all(1);
  for (const Axis& axis : axes) {
    std::vector<std::pair<int, Convention>> longer;
    for (const auto& [departures, words] : all) {
      for (const Choice& choice : axis)
        longer.emplace_back(departures + (&choice == axis.data() ? 0
                                          : choice.is_rare       ? 2
                                                                 : 1),
                            words)
            .second.insert(choice.word);
    }
    all = std::move(longer);
  }
  std::ranges::stable_sort(all, {}, [](const auto& entry) { return entry.first; });
  std::vector<Convention> sorted;
  sorted.reserve(all.size());
  for (auto& entry : all) sorted.push_back(std::move(entry.second));
  return sorted;
}

/// The places of those that get a glimpse: a few seconds' worth, or a dozen of a large network. They are the
/// roughly best if the subject can rank them, and else the simplest.
std::vector<std::size_t> shortlist(const Subject& subject, const std::vector<Convention>& all, bool can_rank,
                                   const Progress& progress) {
  constexpr double kBudget = 1e10, kFewest = 12, kMostOfRanked = 64;
  const double affordable = std::max(kFewest, kBudget / subject.glimpse_cost(all[0]));
  const auto count = static_cast<std::size_t>(can_rank ? std::min(affordable, kMostOfRanked) : affordable);
  std::vector<std::size_t> places(all.size());
  std::iota(places.begin(), places.end(), 0);
  if (all.size() <= count) return places;
  if (can_rank) {
    std::vector<double> errors{0};  // the usual convention is the one to beat, so it is always kept
    for (const Convention& convention : std::span(all).subspan(1)) {
      progress("ranking conventions", errors.size(), all.size());
      errors.push_back(std::fmin(*subject.rough_error(convention), std::numeric_limits<double>::max()));
    }
    std::ranges::stable_sort(places, {}, [&](std::size_t place) { return errors[place]; });
  }
  places.resize(count);
  std::ranges::sort(places);
  return places;
}

}  // namespace

Convention usual_convention(const std::vector<Axis>& axes) {
  Convention convention;
  for (const Axis& axis : axes) convention.insert(axis[0].word);
  return convention;
}

std::vector<std::string> departures(const std::vector<Axis>& axes, const Convention& convention,
                                    std::string Choice::* part) {
  std::vector<std::string> found;
  for (const Axis& axis : axes) {
    for (const Choice& choice : std::span(axis).subspan(1)) {
      if (convention.contains(choice.word)) found.push_back(choice.*part);
    }
  }
  return found;
}

double distance(const Posed& posed, const std::vector<validate::Output>& outputs) {
  double error = 0, size = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    error = std::hypot(error, validate::distance(posed.dumped[i], outputs[i].values).norm);
    size = std::hypot(size, validate::size_of(posed.dumped[i]).norm);
  }
  return error / std::max<double>(size, std::numeric_limits<float>::min());
}

Search search(const Subject& subject, const std::vector<Axis>& axes, const Progress& progress) {
  const std::vector<Convention> all = conventions(axes);
  const bool can_rank = subject.rough_error(all[0]).has_value();
  const std::vector<std::size_t> places = shortlist(subject, all, can_rank, progress);

  // A more elaborate convention must fit clearly better than a simpler one, or it has only fitted the
  // rounding.
  constexpr double kClearlyBetter = 2, kExact = 2e-6;
  std::size_t best = 0, done = 0;
  double least = std::numeric_limits<double>::infinity();
  for (; done < places.size() && least > kExact; ++done) {
    progress("trying conventions", done, places.size());
    const Posed posed = subject.pose(all[places[done]], Subject::Extent::glimpse);
    const double error = distance(posed, posed.evaluate(posed.inputs, {}));
    if (error * kClearlyBetter < least) std::tie(best, least) = std::pair(places[done], error);
  }
  // An exact fit rules out the rest too.
  return {all[best], can_rank || least <= kExact ? all.size() : done, all.size()};
}

}  // namespace warpmark::dumps
