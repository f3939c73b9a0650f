// Damaged PTX is refused or executed, and never harms the host. The sanitizer build is what shows the second
// part. WARPMARK_FUZZ_RUNS asks for more runs, and WARPMARK_FUZZ_SEED for other ones.
#include <gtest/gtest.h>

#include <sstream>

#include "harness/core/random.hpp"
#include "harness/support/os/files.hpp"
#include "tests/emulator/run_ptx.hpp"

namespace warpmark::emulator {
namespace {

/// Each kernel of the test programs, alone with the variables and functions of its file.
std::vector<std::string> seeds(const char* files) {
  std::vector<std::string> all;
  std::istringstream paths(files);
  for (std::string path; std::getline(paths, path, ':');) {
    const std::string text = os::read_file(path, 1U << 26U);
    std::string common;
    std::vector<std::string> kernels;
    std::size_t done = 0;
    for (const ptx::Function& function : ptx::parse_module(text).functions) {
      if (!function.is_kernel) continue;
      const std::size_t start = text.rfind(".entry", function.body.data() - text.data());
      common += text.substr(done, start - done);
      done = function.body.data() + function.body.size() - text.data();
      if (function.name.find("unknown_instruction") == std::string_view::npos)
        kernels.push_back(text.substr(start, done - start));
    }
    common += text.substr(done, text.find(".section", done) - done);
    for (const std::string& kernel : kernels) all.push_back(common + kernel);
  }
  return all;
}

/// The start and length of the word or mark at `at`.
std::pair<std::size_t, std::size_t> token_at(const std::string& text, std::size_t at) {
  constexpr const char* kMarks = " \t\n.,;[]{}()+<>";
  const std::size_t start = std::min(text.find_last_of(kMarks, at) + 1, at);
  return {start, std::max<std::size_t>(std::min(text.find_first_of(kMarks, at), text.size()) - start, 1)};
}

void damage(std::string& text, const std::string& donor, Random& random) {
  constexpr std::array kOdd{
      "0",     "1",    "-1",   "3",   "33",  "255", "65536", "4294967295", "9223372036854775807",
      "_",     "b128", "pred", "u8",  "f64", "v4",  "v8",    "local",      "shared",
      "param", "%r1",  "%rd1", "%p1", ""};
  // Mostly in the kernel, which comes last.
  const std::size_t from = random.next() % 4 == 0 ? 0 : std::min(text.rfind(".entry"), text.size() - 1);
  const auto somewhere = [&] { return from + random.next() % (text.size() - from); };
  const auto [start, length] = token_at(text, somewhere());
  const auto line_of = [](const std::string& in, std::size_t at) {
    const std::size_t first = in.rfind('\n', at) + 1;
    return std::pair(first, in.find('\n', first) - first);
  };
  const auto [line, line_length] = line_of(text, start);
  switch (random.next() % 6) {
    case 0:
      text[start] = static_cast<char>(random.next());
      break;
    case 1:
      text.erase(line, line_length);
      break;
    case 2:
      text.replace(start, length, kOdd.at(random.next() % kOdd.size()));
      break;
    case 3: {
      const auto [first, count] = line_of(donor, random.next() % donor.size());
      text.insert(line, donor, first, count);
      break;
    }
    default: {
      const auto [first, count] = token_at(text, somewhere());
      text.replace(start, length, text.substr(first, count));
    }
  }
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// Blocks have `threads`, or every third time 8 more.
void fuzz(const std::vector<std::string>& texts, std::uint64_t runs, unsigned threads,
          std::optional<Extent> cluster) {
  for (const std::string& text : texts)
    EXPECT_NO_THROW(run_ptx(text, cluster.value_or(Extent{1, 1, 1}), {threads, 1, 1}, {}, cluster));

  // With these suppressed, a kernel goes on past its first wild access.
  const std::vector<Suppression> lenient{Suppression::parse("out-of-bounds"),
                                         Suppression::parse("misaligned")};
  Random random(setting("WARPMARK_FUZZ_SEED", 1));
  std::uint64_t refused = 0;
  for (std::uint64_t run = 0; run < runs; ++run) {
    std::string text = texts[random.next() % texts.size()];
    for (std::uint64_t n = 1 + random.next() % 3; n > 0; --n)
      damage(text, texts[random.next() % texts.size()], random);
    if (random.next() % 50 == 0) text.resize(random.next() % text.size());
    try {
      run_ptx(text, {2, 1, 1}, {threads + (run % 3 == 0 ? 8 : 0), 1, 1},
              run % 2 == 0 ? lenient : std::vector<Suppression>(), cluster);
    } catch (const Refusal&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, runs / 10);
  EXPECT_LT(refused, runs - runs / 10);
}

TEST(Fuzz, DamagedPtxIsRefusedOrRun) {
  const std::vector<std::string> texts = seeds(WARPMARK_FUZZ_SEEDS);
  ASSERT_GT(texts.size(), 20U);
  fuzz(texts, setting("WARPMARK_FUZZ_RUNS", 1500), 32, {});
}

TEST(Fuzz, DamagedHopperPtxIsRefusedOrRun) {
  const std::vector<std::string> texts = seeds(WARPMARK_HOPPER_FUZZ_SEEDS);
  ASSERT_GT(texts.size(), 15U);
  fuzz(texts, setting("WARPMARK_FUZZ_RUNS", 1500) / 3, 128, Extent{2, 1, 1});
}

}  // namespace
}  // namespace warpmark::emulator
