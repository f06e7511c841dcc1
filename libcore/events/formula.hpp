// The arithmetic that makes an event's value from the values of its inputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libcore/events/refusal.hpp"

namespace mpitally::events {

struct Step {
  enum class Kind : std::uint8_t { input, constant, seconds, add, subtract, multiply, divide };

  Kind kind = Kind::input;
  std::uint32_t input = 0;
  double constant = 0;

  static void fields(auto& self, auto& visit) { visit(self.kind, self.input, self.constant); }
};

// Steps in postfix order.
using Formula = std::vector<Step>;

// Operands are numbers, the inputs N0, N1 and so on, and # for the CPU's cycles a second.
Result<Formula> parse_infix(std::string_view text, std::size_t inputs);
// The same operands, in postfix order and divided by |.
Result<Formula> parse_postfix(std::string_view text, std::size_t inputs);

// Why it is too long or too deeply nested to be computed, if it is.
std::optional<Refusal> check_size(const Formula& formula);

// The formula with each input replaced by the formula of that index.
Formula substitute(const Formula& formula, std::span<const Formula> inputs);

// Nothing after a division by zero, or if the steps are not a formula over these inputs.
std::optional<long double> compute(const Formula& formula, std::span<const long double> inputs,
                                   double seconds);

// Whether it is a weighted sum, which stays sensible if its inputs are counted at different times.
bool only_adds(const Formula& formula);

std::string infix_text(const Formula& formula, std::span<const std::string> inputs);
std::string postfix_text(const Formula& formula);

}  // namespace mpitally::events
