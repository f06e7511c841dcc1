#include "libcore/events/sysfs_events.hpp"

#include "libcore/events/machine.hpp"
#include "libcore/system/small_file.hpp"
#include "libcore/system/words.hpp"

namespace mpitally::events {
namespace {

std::uint64_t* config_word(Counter& counter, std::string_view name) {
  if (name == "config") return &counter.config;
  if (name == "config1") return &counter.config1;
  return name == "config2" ? &counter.config2 : nullptr;
}

// A format such as "config:0-7,32-35" takes the value's bits from the lowest up.
bool store_field(Counter& counter, std::string_view format, std::uint64_t value) {
  const std::size_t colon = format.find(':');
  std::uint64_t* const word = config_word(counter, format.substr(0, colon));
  if (word == nullptr || colon == std::string_view::npos) return false;
  for (const std::string_view range : split(format.substr(colon + 1), ',')) {
    const auto ends = split(range, '-');
    const auto low = parse_unsigned(ends.front());
    const auto high = parse_unsigned(ends.back());
    if (!low || !high || *high > 63) return false;
    for (std::uint64_t bit = *low; bit <= *high; ++bit, value >>= 1) {
      *word = (*word & ~(std::uint64_t{1} << bit)) | (value & 1) << bit;
    }
  }
  return value == 0;
}

std::optional<std::string> read_entry(const std::string& folder, std::string_view name) {
  for (const std::string& entry : folder_entries(folder)) {
    if (same_name(entry, name)) return read_small_file(folder + entry);
  }
  return std::nullopt;
}

std::optional<Refusal> apply_field(Counter& counter, const std::string& pmu,
                                   std::string_view term) {
  const auto sides = split(term, '=');
  const std::string field = lower_case(sides.front());
  const auto format = config_word(counter, field) != nullptr ? field + ":0-63"
                                                             : read_entry(pmu + "/format/", field);
  if (!format) {
    return Refusal{Cause::unknown_name,
                   "unknown event: its PMU has no event or field " + in_quotes(sides.front())};
  }
  const auto value = sides.size() == 1 ? 1 : parse_unsigned(sides.back());
  if (!value || sides.size() > 2 || !store_field(counter, trim(*format), *value)) {
    return Refusal{Cause::malformed, in_quotes(term) + " is not a value that fits its field"};
  }
  return std::nullopt;
}

}  // namespace

Result<Counter> encode_sysfs_event(const std::string& folder_of_pmu, std::string_view terms) {
  Counter counter;
  const auto type = number_in_file(folder_of_pmu + "/type");
  if (!type) return Refusal{Cause::unknown_name, "unknown event: this machine has no such PMU"};
  counter.type = static_cast<std::uint32_t>(*type);
  for (const std::string_view term : split(terms, ',')) {
    const std::string fields =
        read_entry(folder_of_pmu + "/events/", term).value_or(std::string(term));
    for (const std::string_view field : split(fields, ',')) {
      if (field.ends_with("=?")) continue;  // left for the user's own terms to give
      if (auto refusal = apply_field(counter, folder_of_pmu, field)) return *refusal;
    }
  }
  return counter;
}

std::vector<std::string> sysfs_event_names(const std::string& folder_of_pmu) {
  std::vector<std::string> names = folder_entries(folder_of_pmu + "/events");
  // Files such as energy.scale and energy.unit describe an event.
  std::erase_if(names, [](const std::string& name) { return name.find('.') != std::string::npos; });
  return names;
}

}  // namespace mpitally::events
