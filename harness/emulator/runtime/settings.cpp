#include "harness/emulator/runtime/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

#include "harness/emulator/machine/limits.hpp"

namespace warpmark::emulator {

Settings Settings::parse(std::string_view text) {
  Settings settings;
  const std::map<std::string_view, std::uint64_t*> fields{
      {"arch", &settings.arch},
      {"sms", &settings.sms},
      {"seed", &settings.seed},
      {"memory-mib", &settings.memory_mib},
      {"cooperative-blocks", &settings.cooperative_blocks},
      {"fail-allocation", &settings.fail_allocation},
      {"fail-launch", &settings.fail_launch},
      {"crash-launch", &settings.crash_launch},
      {"hang-launch", &settings.hang_launch}};
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    const std::string_view key = item.substr(0, item.find('='));
    const std::string_view value = item.substr(std::min(item.size(), key.size() + 1));
    if (key == "suppress") {
      settings.suppressions.push_back(Suppression::parse(value));
      continue;
    }
    if (key == "ptx") {
      settings.ptx_file = value;
      continue;
    }
    const auto field = fields.find(key);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (field == fields.end() || error != std::errc{} || end != value.data() + value.size()) {
      std::string keys;
      for (const auto& known : fields) keys += fmt::format(" {}=N", known.first);
      throw std::invalid_argument(
          fmt::format("cannot read '{}'; separate with commas any of{} suppress=KIND ptx=FILE", item, keys));
    }
    *field->second = number;
  }
  if (shared_bytes_limit(settings.arch) == 0) {
    throw std::invalid_argument("arch must be 75, 80, 86, 89, 90, 100 or 120");
  }
  if (settings.sms == 0 || settings.sms > 1024) throw std::invalid_argument("sms must be from 1 to 1024");
  return settings;
}

}  // namespace warpmark::emulator
