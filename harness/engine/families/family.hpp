// What the file of a family provides, and what it works with.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>

#include "harness/core/random.hpp"
#include "harness/engine/families/case.hpp"

namespace warpmark::families {

/// With the empty ones.
std::deque<std::string> parts_of(const std::string& text, char separator);

/// Takes a name's parts from the front.
class NameReader {
 public:
  explicit NameReader(const std::string& name) : name_(name), parts_(parts_of(name, '/')) {}

  [[noreturn]] void fail(const std::string& wanted) const {
    throw InputError(fmt::format("cannot read the shape '{}': {} was expected {}", name_, wanted,
                                 parts_.empty() ? "at its end" : "in place of '" + parts_.front() + "'"),
                     "write it like gemm/fp32/nt/m512/n512/k64, rnn/gru/training/s64/h64/b32/w12 or "
                     "train/gru/s276/h128/b32/w12");
  }

  bool take(std::string_view word) {
    if (parts_.empty() || parts_.front() != word) return false;
    parts_.pop_front();
    return true;
  }

  template <class T, std::size_t N>
  T choice(const std::array<T, N>& choices) {
    std::string names;
    for (const T candidate : choices) {
      if (take(name_of(candidate))) return candidate;
      names += fmt::format(" {}", name_of(candidate));
    }
    fail("one of" + names);
  }

  template <class T>
  std::optional<T> optional_number(std::string_view prefix, T least, T most) {
    if (parts_.empty() || !parts_.front().starts_with(prefix)) return std::nullopt;
    const std::string& part = parts_.front();
    T value{};
    const auto [end, error] = std::from_chars(part.data() + prefix.size(), part.data() + part.size(), value);
    if (error != std::errc{} || end != part.data() + part.size()) return std::nullopt;
    if (!(value >= least && value <= most)) fail(fmt::format("{} from {} to {}", prefix, least, most));
    parts_.pop_front();
    return value;
  }

  /// Takes a word that has not been seen.
  bool take_once(std::string_view word, bool& seen) {
    if (seen) return false;
    seen = take(word);
    return seen;
  }

  template <class T>
  bool take_once(std::string_view prefix, std::optional<T>& seen, T least, T most) {
    if (seen) return false;
    seen = optional_number(prefix, least, most);
    return seen.has_value();
  }

  int size(std::string_view prefix) {
    const std::optional<int> value = optional_number(prefix, 1, kLargest);
    if (!value) fail(fmt::format("{} and a whole number", prefix));
    return *value;
  }

  /// A name that is not ours to choose: letters, digits and '_'.
  std::string word(const std::string& wanted) {
    if (parts_.empty() || parts_.front().empty() || !std::ranges::all_of(parts_.front(), is_word_character))
      fail(wanted);
    std::string taken = std::move(parts_.front());
    parts_.pop_front();
    return taken;
  }

  /// The letters before the next part's number; empty at the end.
  std::string next_prefix() const {
    return parts_.empty() ? "" : parts_.front().substr(0, parts_.front().find_first_of("0123456789-"));
  }

  bool is_done() const { return parts_.empty(); }

  void finish() const {
    if (!parts_.empty()) fail("nothing more");
  }

  static constexpr int kLargest = 1 << 28;

 private:
  static bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

  std::string name_;
  std::deque<std::string> parts_;
};

using Accepts = std::function<bool(const Problem&)>;

struct Family {
  std::string_view name;

  /// Reads the rest of a case's name.
  std::unique_ptr<Case> (*read)(NameReader& in, DeviceKind device);

  /// Patterns of the cases that reach each edge of its implementations.
  std::vector<std::string> edges;

  /// Names of some more, drawn at random; null for none.
  std::vector<std::string> (*draw)(Random& random) = nullptr;

  /// Names of cases that a plug-in's kernel accepts, found by asking it; null if no plug-in has this family.
  std::vector<std::string> (*fit)(const KernelTraits& kernel, const Accepts& accepts,
                                  Random& random) = nullptr;
};

/// The least divisor of `accepted` that `accepts`.
inline int least_divisor(int accepted, const std::function<bool(int)>& accepts) {
  for (int divisor = 1; divisor <= accepted / 2; ++divisor) {
    if (accepted % divisor == 0 && accepts(divisor)) return divisor;
  }
  return accepted;
}

/// The first multiple of `unit` that reaches `size`, and at least `least` units.
constexpr int multiple_near(int size, int unit, int least = 1) {
  return unit * std::max(least, (size + unit - 1) / unit);
}

/// Each from 1 to its `most`, in order. As arguments of one call, their order would be the compiler's to
/// choose.
template <std::size_t N>
std::array<std::uint64_t, N> draw_sizes(Random& random, const int (&most)[N]) {
  std::array<std::uint64_t, N> values{};
  for (std::size_t i = 0; i < N; ++i) values[i] = 1 + random.next() % static_cast<std::uint64_t>(most[i]);
  return values;
}

// A new one goes here, and into the list in case.cpp.
Family gemm_family();
Family layer_family();
Family training_family();
Family add_family();
Family ceiling_family();
Family custom_family();

}  // namespace warpmark::families
