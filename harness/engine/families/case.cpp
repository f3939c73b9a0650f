#include "harness/engine/families/case.hpp"

#include <algorithm>
#include <limits>

#include "harness/engine/families/family.hpp"
#include "harness/engine/worker/job.hpp"

namespace warpmark::families {
namespace {

const std::vector<Family>& all_families() {
  static const std::vector<Family> all{gemm_family(), layer_family(),   training_family(),
                                       add_family(),  ceiling_family(), custom_family()};
  return all;
}

}  // namespace

std::deque<std::string> parts_of(const std::string& text, char separator) {
  std::deque<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::string Case::cpu_twin() const {
  if (precision.value_or(Precision::fp32) == Precision::fp32) return name;
  const std::string part = fmt::format("/{}", name_of(*precision));
  return std::string(name).erase(name.find(part), part.size());
}

std::unique_ptr<Case> parse_case(const std::string& name, DeviceKind device) {
  NameReader in(name);
  std::string names;
  for (const Family& family : all_families()) {
    names += fmt::format(" {}", family.name);
    if (!in.take(family.name)) continue;
    std::unique_ptr<Case> which = family.read(in, device);
    in.finish();
    which->name = name;
    which->family = family.name;
    return which;
  }
  in.fail("one of" + names);
}

std::vector<std::string> expand_pattern(const std::string& pattern) {
  constexpr std::size_t kMost = 10000;
  std::vector<std::string> names(1);
  for (const std::string& part : parts_of(pattern, '/')) {
    // In "m64,128", later values that start as numbers do share the first one's prefix.
    const std::string prefix = part.substr(0, part.find_first_of("0123456789-"));
    std::vector<std::string> longer;
    for (const std::string& start : names) {
      for (const std::string& value : parts_of(part, ',')) {
        const bool bare = value.find_first_of("0123456789-") == 0;
        longer.push_back(fmt::format("{}{}{}{}", start, start.empty() ? "" : "/", bare ? prefix : "", value));
      }
      if (longer.size() > kMost)
        throw InputError(fmt::format("'{}' stands for over {} shapes", pattern, kMost), "list fewer values");
    }
    names = std::move(longer);
  }
  for (const std::string& name : names) parse_case(name, DeviceKind::cpu);
  return names;
}

std::vector<std::string> fitted_cases(const Backend& backend, const KernelTraits& kernel,
                                      std::uint64_t seed) {
  const auto family = std::ranges::find(all_families(), kernel.family, &Family::name);
  if (family == all_families().end() || family->fit == nullptr) return {};
  Random random(seed);
  return family->fit(
      kernel,
      [&](const Problem& problem) { return !backend.refuses_variant(problem, Mode::eager, kernel.variant); },
      random);
}

std::vector<std::string> verification_cases(std::uint64_t seed) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& pattern) {
    for (std::string& name : expand_pattern(pattern)) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  };
  for (const Family& family : all_families()) std::ranges::for_each(family.edges, add);
  Random random(seed);
  for (const Family& family : all_families()) {
    if (family.draw != nullptr) std::ranges::for_each(family.draw(random), add);
  }
  return names;
}

void run_trial(Backend& backend, Case& which, const TrialOptions& options, Row& row) {
  worker::attempt(backend, row, [&] { which.try_on(backend, options, row); });
  if (row.status == Status::passed)
    row.metrics["error"] = std::ranges::max(row.checks, {}, &Check::error).error;
}

const Check* tightest_check(const Row& row) {
  const auto share_used = [](const Check& check) {
    if (!check.passed()) return std::numeric_limits<double>::infinity();
    return check.tolerance > 0 ? check.error / check.tolerance : 0;
  };
  return row.checks.empty() ? nullptr : &*std::ranges::max_element(row.checks, {}, share_used);
}

}  // namespace warpmark::families
