#include "libcore/settings/settings.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "libcore/settings/paths.hpp"
#include "libcore/settings/quantity.hpp"
#include "libcore/system/spelling.hpp"
#include "libcore/system/words.hpp"

namespace mpitally {
namespace {

template <class Value>
bool assign_within(Value& setting, std::optional<Value> value, Value least, Value most) {
  if (!value || *value < least || *value > most) return false;
  setting = *value;
  return true;
}

bool assign_path(std::string& setting, const std::string& text) {
  setting = meant_path(text);
  return true;
}

bool is_full_path_of_folder(const std::string& path) {
  return path.starts_with('/') && ::access((path + '/').c_str(), F_OK) == 0;
}

struct Setting {
  const char* name;
  const char* expected;
  bool (*assign)(Settings&, const std::string&);
};

constexpr Setting known_settings[] = {
    {"MPITALLY_ENABLE", "0 or 1",
     [](Settings& settings, const std::string& text) {
       return assign_within(settings.enabled, parse_switch(text), false, true);
     }},
    {"MPITALLY_EVENTS", "",
     [](Settings& settings, const std::string& text) {
       settings.events = text;
       return true;
     }},
    {"MPITALLY_OUTPUT", "",
     [](Settings& settings, const std::string& text) {
       return assign_path(settings.output, text);
     }},
    {"MPITALLY_INTERVAL", "a time from 10ms to 1h",
     [](Settings& settings, const std::string& text) {
       return assign_within(settings.interval_seconds, parse_seconds(text), 0.01, 3600.0);
     }},
    {"MPITALLY_WAIT", "a time from 100ms to 1h",
     [](Settings& settings, const std::string& text) {
       return assign_within(settings.wait_seconds, parse_seconds(text), 0.1, 3600.0);
     }},
    {"MPITALLY_MEMORY", "a size from 64kB to 16GB",
     [](Settings& settings, const std::string& text) {
       return assign_within<std::uint64_t>(settings.memory_bytes, parse_bytes(text), 64 << 10,
                                           16ULL << 30);
     }},
    {"MPITALLY_CLOCK", "auto or system",
     [](Settings& settings, const std::string& text) {
       settings.system_clock = same_name(without_padding(text), "system");
       return settings.system_clock || same_name(without_padding(text), "auto");
     }},
    {"MPITALLY_SAMPLE_RATE", "0, or from 1 to 10000 samples a second",
     [](Settings& settings, const std::string& text) {
       const auto rate = parse_rate(text);
       return assign_within(settings.sample_rate, rate, rate == 0 ? 0.0 : 1.0, 1e4);
     }},
    {"MPITALLY_SAMPLE_EVENT", "",
     [](Settings& settings, const std::string& text) {
       settings.sample_event = without_padding(text);
       return true;
     }},
    {"MPITALLY_PROBES",
     "none, or some of io, openmp, annotations, stacks and gpu, or -io and the like",
     [](Settings& settings, const std::string& text) {
       const auto probes = parse_probes(text);
       settings.probes = probes.value_or(Probes{});
       return probes.has_value();
     }},
    // The node collector inherits these two.
    {"MPITALLY_SENSORS", "0 or 1",
     [](Settings&, const std::string& text) { return parse_switch(text).has_value(); }},
    {"MPITALLY_SYSROOT", "a folder, by its full path",
     [](Settings&, const std::string& text) { return is_full_path_of_folder(text); }},
    {"MPITALLY_CRASH_STACK", "0 or 1",
     [](Settings& settings, const std::string& text) {
       return assign_within(settings.crash_stack, parse_switch(text), false, true);
     }},
    {"MPITALLY_CUPTI", "0, 1 or the path of libcupti",
     [](Settings& settings, const std::string& text) {
       const auto is_on = parse_switch(text);
       if (is_on.value_or(false)) settings.cupti = "";
       if (is_on || text.find('/') == std::string::npos) return is_on.has_value();
       settings.cupti = from_starting_folder(meant_path(text));
       return true;
     }},
    {"MPITALLY_TRACE", "0 or 1",
     [](Settings& settings, const std::string& text) {
       return assign_within(settings.trace, parse_switch(text), false, true);
     }},
    {"MPITALLY_TRACE_SIZE", "a size from 64kB to 16GB",
     [](Settings& settings, const std::string& text) {
       return assign_within<std::uint64_t>(settings.trace_bytes, parse_bytes(text), 64 << 10,
                                           16ULL << 30);
     }},
    {"MPITALLY_LOG", "",
     [](Settings& settings, const std::string& text) {
       return assign_path(settings.log_folder, from_starting_folder(meant_path(text)));
     }},
    {"MPITALLY_COLLECTOR_FILE", "",
     [](Settings& settings, const std::string& text) {
       return assign_path(settings.root_file, text);
     }},
};

// The setting that a variable's name was probably meant to be. Sites define variables such as
// MPITALLY_HOME, so only a name that is close to one of ours, or starts like it, has one.
const char* meant_setting(std::string_view name) {
  constexpr std::size_t prefix = sizeof "MPITALLY_" - 1;
  if (name.size() > 40 || spelling_distance(name.substr(0, prefix), "MPITALLY_") > 2)
    return nullptr;
  const char* meant = nullptr;
  std::size_t nearest = SIZE_MAX;
  for (const Setting& setting : known_settings) {
    const std::string_view known = setting.name;
    if (name == known) return nullptr;
    const std::size_t distance = spelling_distance(name, known);
    const bool is_short = known.size() <= prefix + 3;
    const bool is_close = distance <= (is_short                    ? 1
                                       : name.size() >= prefix + 7 ? 3
                                                                   : 2) ||
                          name.starts_with(known.substr(0, prefix + 3));
    if (is_close && distance < nearest) {
      meant = setting.name;
      nearest = distance;
    }
  }
  return meant;
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Settings read_settings(std::vector<std::string>& complaints) {
  Settings settings;
  settings.events = variable("PAPI_EVENTS");
  assign_path(settings.output_folder, variable("PAPI_OUTPUT_DIRECTORY").value_or(""));
  for (const Setting& setting : known_settings) {
    const auto text = variable(setting.name);
    if (text && !without_padding(*text).empty() && !setting.assign(settings, *text)) {
      complaints.push_back(std::string(setting.name) + " is '" + text->substr(0, 80) +
                           "' but must be " + setting.expected + "; using the default");
    }
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    if (const char* meant = meant_setting(name)) {
      complaints.push_back(std::string(name) + " is not a setting; did you mean " + meant + "?");
    }
  }
  return settings;
}

}  // namespace mpitally
