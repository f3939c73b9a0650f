// Which convention comes closest to a dump, within a bounded amount of work.
#pragma once

#include "harness/core/progress.hpp"
#include "harness/studies/dumps/subject.hpp"

namespace warpmark::dumps {

/// The first choice of every axis.
Convention usual_convention(const std::vector<Axis>& axes);

/// The word or the meaning of each choice in `convention` that is not the first of its axis.
std::vector<std::string> departures(const std::vector<Axis>& axes, const Convention& convention,
                                    std::string Choice::* part);

/// Of `outputs` from the dump, over all of them. It is relative to the dump, which no convention changes.
double distance(const Posed& posed, const std::vector<validate::Output>& outputs);

struct Search {
  Convention closest;
  std::size_t tried = 0, possible = 0;
};
Search search(const Subject& subject, const std::vector<Axis>& axes, const Progress& progress);

}  // namespace warpmark::dumps
