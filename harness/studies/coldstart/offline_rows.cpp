#include "harness/studies/coldstart/offline_rows.hpp"

#include <fmt/core.h>

#include "harness/engine/measure/sampler.hpp"
#include "harness/support/arch/arch.hpp"
#include "harness/support/os/files.hpp"
#include "harness/toolchain/jit/offline.hpp"

namespace warpmark::coldstart {
namespace {

namespace fs = std::filesystem;

void measure_family(const std::vector<fs::path>& files, const std::string& to, int repeats,
                    const Progress& progress, Row& row) {
  std::vector<Sample> samples;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    progress(fmt::format("compiling {} for {}", row.facts.at("family"), to), repeat, repeats);
    Sample& sample = samples.emplace_back();
    row.metrics.clear();
    for (const jit::Compilation& module : jit::compile(files, to)) {
      sample.ms += module.ms;
      row.metrics["ptx_bytes"] += static_cast<double>(module.ptx_bytes);
      row.metrics["cubin_bytes"] += static_cast<double>(module.cubin_bytes);
    }
  }
  row.timing = measure::summarise(std::move(samples), 1);
  row.metrics["compile_ms"] = row.timing->median_ms;
}

}  // namespace

std::set<int> shipped_targets() {
  std::set<int> targets;
  std::error_code missing;
  for (const auto& folder : fs::directory_iterator(os::private_directory() / "ptx", missing)) {
    // compute_90a holds only the Hopper GEMM.
    const std::optional<Target> target = parse_target(folder.path().filename().string());
    if (target && target->suffix == Suffix::none) targets.insert(target->arch.number);
  }
  return targets;
}

void compile_offline(int from, const std::string& to, int repeats, const Progress& progress,
                     std::vector<Row>& rows) {
  const std::string target = fmt::format("compute_{}", from);
  const auto blank = [&](const std::string& family) {
    return Row{.name = fmt::format("jit/{}/{}/{}/offline", family, target, to),
               .backend = "offline",
               .mode = "jit",
               .facts = {{"family", family}, {"from", target}, {"to", to}}};
  };
  Row row = blank("all");
  try {
    std::map<std::string, std::vector<fs::path>> families;
    for (const fs::path& file : jit::shipped_ptx(target)) families[file.stem().stem()].push_back(file);
    for (const auto& [family, files] : families) {
      row = blank(family);
      measure_family(files, to, repeats, progress, row);
      rows.push_back(row);
    }
  } catch (const jit::Refused& refusal) {
    throw InputError(fmt::format("cannot compile {} PTX for {}: {}", target, to, refusal.what()),
                     "give --to an architecture that `nvcc --list-gpu-code` names");
  } catch (const UnavailableError& error) {
    row.status = Status::unavailable;
    row.reason = error.what();
    rows.push_back(row);
  }
}

}  // namespace warpmark::coldstart
