#include "libcore/events/presets.hpp"

#include <algorithm>

#include "libcore/events/kernel_events.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/events/native_tables.hpp"
#include "libcore/events/open_failure.hpp"
#include "libcore/system/words.hpp"

namespace mpitally::events {
namespace {

constexpr std::string_view preset_names_table =
#include "preset_names.inc"
    ;
constexpr std::string_view preset_formulas_table =
#include "preset_formulas.inc"
    ;

// Sections of the table that are not for one PMU.
constexpr std::string_view every_cpu = "all";
constexpr std::string_view other_cpus = "other";

bool has_word(std::string_view words, std::string_view word) {
  const auto pieces = split(words, ' ');
  return std::find(pieces.begin(), pieces.end(), word) != pieces.end();
}

struct FormulaLine {
  std::string_view pmus;
  std::string_view preset;
  std::string_view formula;
};

const std::vector<FormulaLine>& formula_lines() {
  static const auto* const lines = [] {
    auto* const result = new std::vector<FormulaLine>;
    std::string_view pmus;
    for (const std::string_view line : split(preset_formulas_table, '\n')) {
      if (line.starts_with('[')) pmus = trim(line, "[]");
      if (!line.starts_with("PAPI_")) continue;
      const std::size_t sign = line.find('=');
      result->push_back({pmus, trim(line.substr(0, sign)), trim(line.substr(sign + 1))});
    }
    return result;
  }();
  return *lines;
}

std::string_view formula_for(std::string_view preset, std::string_view pmu) {
  for (const FormulaLine& line : formula_lines()) {
    if (line.preset == preset && has_word(line.pmus, pmu)) return line.formula;
  }
  return {};
}

Result<EventDefinition> define_operand(std::string_view name, std::string_view pmu) {
  if (const auto preset = find_preset(name)) return define_preset_for(presets()[*preset], pmu);
  if (auto generic = find_kernel_event(name)) return std::move(*generic);
  const auto tables = native_tables();
  if (!tables) return tables.refusal();
  auto native = (*tables)->encode(std::string(pmu) + "::" + std::string(name));
  if (native) return native;
  return Refusal{Cause::unsupported, "the installed libpfm4 lacks its input " + std::string(name)};
}

Result<EventDefinition> define_by_formula(std::string_view text, std::string_view pmu) {
  std::vector<EventDefinition> operands;
  std::string numbered;
  for (const std::string_view token : split(text, ' ')) {
    if (token.empty() || token[0] < 'A') {  // a number, an operator or a parenthesis
      numbered += token;
      continue;
    }
    auto operand = define_operand(token, pmu);
    if (!operand) return operand;
    numbered += 'N' + std::to_string(operands.size());
    operands.push_back(std::move(*operand));
  }
  const auto formula = parse_infix(numbered, operands.size());
  if (!formula) return formula.refusal();
  return combine(*formula, operands);
}

std::string pmu_of_this_cpu() {
  if (const auto tables = native_tables()) {
    const std::vector<std::string> known = preset_pmus();
    for (const NativePmu& pmu : (*tables)->pmus()) {
      if (std::find(known.begin(), known.end(), pmu.name) != known.end()) return pmu.name;
    }
  }
  return std::string(other_cpus);
}

}  // namespace

bool Preset::passes(std::string_view filter) const {
  return has_word(filters, filter);
}

const std::vector<Preset>& presets() {
  // Never destroyed: it is needed after static destructors have run.
  static const auto* const all = [] {
    auto* const result = new std::vector<Preset>;
    for (const std::string_view line : split(preset_names_table, '\n')) {
      if (!line.starts_with("PAPI_")) continue;
      const auto columns = split(line, '|');
      result->push_back({columns.at(0), columns.at(1), columns.at(2)});
    }
    return result;
  }();
  return *all;
}

std::optional<std::size_t> find_preset(std::string_view name) {
  if (!same_name(name.substr(0, 5), "PAPI_")) return std::nullopt;
  for (std::size_t index = 0; index < presets().size(); ++index) {
    if (same_name(presets()[index].name, name)) return index;
  }
  return std::nullopt;
}

Result<EventDefinition> define_preset_for(const Preset& preset, std::string_view pmu) {
  std::string_view formula = formula_for(preset.name, every_cpu);
  if (formula.empty()) formula = formula_for(preset.name, pmu);
  if (formula.empty()) return Refusal{Cause::unsupported, "this CPU has no events that express it"};
  auto definition = define_by_formula(formula, pmu);
  if (definition) {
    definition->name = definition->meaning = preset.name;
    definition->description = preset.description;
  }
  return definition;
}

Result<EventDefinition> define_preset(const Preset& preset) {
  if (!formula_for(preset.name, every_cpu).empty()) return define_preset_for(preset, every_cpu);
  if (core_pmus().empty()) return no_pmu_refusal();
  return define_preset_for(preset, pmu_of_this_cpu());
}

std::vector<std::string> preset_pmus() {
  std::vector<std::string> names;
  for (const FormulaLine& line : formula_lines()) {
    for (const std::string_view pmu : split(line.pmus, ' ')) {
      if (pmu == every_cpu || pmu == other_cpus) continue;
      if (std::find(names.begin(), names.end(), pmu) == names.end()) names.emplace_back(pmu);
    }
  }
  return names;
}

std::vector<std::string> presets_of(std::string_view pmu) {
  std::vector<std::string> names;
  for (const FormulaLine& line : formula_lines()) {
    if (has_word(line.pmus, pmu)) names.emplace_back(line.preset);
  }
  return names;
}

}  // namespace mpitally::events
