// The input is tried as an infix formula, a postfix formula and a file of user events.
#include "libcore/events/formula.hpp"

#include "libcore/events/catalogue.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace mpitally::events;
using mpitally::fuzz::expect;

void try_formula(const Result<Formula>& formula) {
  if (!formula) return expect(!formula.refusal().reason.empty(), "a refusal has a reason");
  const long double inputs[] = {3, 1e18, 0, 7};
  const std::string names[] = {"N0", "N1", "N2", "N3"};
  const auto value = compute(*formula, inputs, 2);
  const auto postfix = parse_postfix(postfix_text(*formula), std::size(inputs));
  expect(postfix && compute(*postfix, inputs, 2) == value, "a formula's text has its value");
  expect(!infix_text(*formula, names).empty(), "a formula can be shown");
  expect(!only_adds(*formula) || postfix_text(*formula).find("|-|") == std::string::npos,
         "a sum subtracts nothing");
}

void try_user_events(std::string_view text) {
  const Catalogue catalogue("events.txt", text);
  for (const std::string& fault : catalogue.faults()) {
    expect(fault.find("events.txt") != std::string::npos, "a fault names its file");
  }
  for (const UserEvent& event : catalogue.user_events()) {
    const auto definition = catalogue.find(event.name);
    if (!definition) continue;
    expect(!check_size(definition->formula), "a formula stays within its limit");
    for (const Step& step : definition->formula) {
      expect(step.kind != Step::Kind::input || step.input < definition->inputs.size(),
             "a formula uses only its own inputs");
    }
    expect(!definition->formula_text().empty() && !definition->derivation().empty(),
           "a user's event can be shown");
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = mpitally::fuzz::as_text(data, size);
  try_formula(parse_infix(text, 4));
  try_formula(parse_postfix(text, 4));
  try_user_events(text);
  return 0;
}
