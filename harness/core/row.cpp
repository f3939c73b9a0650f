#include "harness/core/row.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

namespace warpmark {
namespace {

std::string describe_failure(const Check& check) {
  std::ostringstream text;
  text.precision(2);
  text << check.name;
  if (!std::isfinite(check.error)) {
    text << " holds NaN or infinity, or was never written";
  } else if (check.error > check.tolerance) {
    text << " has a relative error of " << check.error << ", beyond the tolerance of " << check.tolerance;
  } else {
    text << " has an element with a relative error of " << check.worst_error << ", beyond the tolerance of "
         << check.worst_tolerance;
  }
  if (!check.detail.empty()) text << ". " << check.detail;
  return text.str();
}

}  // namespace

ProblemName ProblemName::parse(std::string_view text) {
  ProblemName name{std::string(text)};
  std::istringstream parts(name.text);
  std::getline(parts, name.family, '/');
  for (std::string part; std::getline(parts, part, '/');) {
    const std::size_t digits = part.find_first_of("0123456789-");
    const char* const last = part.data() + part.size();
    double size = 0;
    const std::optional<Precision> precision = named(kGemmPrecisions, part);
    if (precision) name.precision = precision;
    // A size has a letter or a word before it; fp64 and its kin are formats.
    if (digits != std::string::npos && digits > 0 && !precision && !part.starts_with("fp") &&
        std::from_chars(part.data() + digits, last, size).ptr == last) {
      name.sizes[part.substr(0, digits)] = size;
    } else {
      name.words.push_back(part);
    }
  }
  return name;
}

Row Row::blank(std::string_view problem, std::string backend, std::string mode, DeviceKind device_kind) {
  return {.name = std::string(problem) + '/' + backend + '/' + mode,
          .backend = std::move(backend),
          .mode = std::move(mode),
          .problem = ProblemName::parse(problem),
          .device_kind = device_kind};
}

std::optional<double> Row::metric(const std::string& key) const {
  const auto found = metrics.find(key);
  return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

std::string Row::fact(const std::string& key) const {
  const auto found = facts.find(key);
  return found == facts.end() ? "" : found->second;
}

void Row::refuse(std::string why) {
  fail({});
  status = Status::unsupported;
  reason = std::move(why);
}

void Row::fail(std::string why) {
  if (status != Status::failed) reason = std::move(why);
  status = Status::failed;
  timing.reset();
  speedup.reset();
  cold_start_ms.reset();
  metrics.clear();
  counts.clear();
}

void Row::add(Check check) {
  if (!check.passed()) fail(describe_failure(check));
  checks.push_back(std::move(check));
}

ExitStatus exit_status(const std::vector<Row>& rows, const std::vector<std::string>& required) {
  const auto any = [&](auto predicate) { return std::ranges::any_of(rows, predicate); };
  if (any([](const Row& row) { return row.status == Status::failed && !row.input_at_fault; })) {
    return ExitStatus::check_failed;
  }
  if (any([](const Row& row) { return row.status == Status::failed; })) return ExitStatus::bad_input;
  const auto is_missed = [&](const Row& row) {
    return row.status == Status::unavailable && std::ranges::count(required, row.backend) > 0;
  };
  return any(is_missed) ? ExitStatus::unavailable : ExitStatus::ok;
}

}  // namespace warpmark
