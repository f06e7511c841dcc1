// PAPI's preset events, from preset_names.txt and preset_formulas.txt.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcore/events/event_definition.hpp"

namespace mpitally::events {

struct Preset {
  std::string_view name;
  std::string_view filters;  // papi_avail's, divided by spaces
  std::string_view description;

  bool passes(std::string_view filter) const;
};

// In the order of their codes.
const std::vector<Preset>& presets();
std::optional<std::size_t> find_preset(std::string_view name);

// The preset on this machine.
Result<EventDefinition> define_preset(const Preset& preset);
// The preset on the CPU whose PMU libpfm4 calls `pmu`.
Result<EventDefinition> define_preset_for(const Preset& preset, std::string_view pmu);
// The PMUs that the table has formulas for.
std::vector<std::string> preset_pmus();
// The presets that the table defines for one of them.
std::vector<std::string> presets_of(std::string_view pmu);

}  // namespace mpitally::events
