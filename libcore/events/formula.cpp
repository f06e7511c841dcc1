#include "libcore/events/formula.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "libcore/events/machine.hpp"
#include "libcore/system/words.hpp"

namespace mpitally::events {
namespace {

using Kind = Step::Kind;

constexpr std::string_view operator_signs = "+-*/";
constexpr std::size_t max_formula_steps = 512;
constexpr std::size_t max_pending_operands = 64;

bool is_operator(Kind kind) {
  return kind >= Kind::add;
}

char sign_of(Kind kind) {
  return operator_signs[static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::add)];
}

int precedence(char sign) {
  if (sign == '(') return 0;
  return sign == '+' || sign == '-' ? 1 : 2;
}

Step operator_step(char sign) {
  return {static_cast<Kind>(static_cast<std::size_t>(Kind::add) + operator_signs.find(sign))};
}

bool is_sign(std::string_view token) {
  return token.size() == 1 && operator_signs.find(token[0]) != std::string_view::npos;
}

Refusal bad_formula(const std::string& fault) {
  return {Cause::malformed, "the formula " + fault};
}

Result<Step> parse_operand(std::string_view token, std::size_t inputs) {
  if (token == "#") {
    if (cpu_hertz() == 0) return bad_formula("uses #, but the CPU's clock rate is not known");
    return Step{Kind::constant, 0, cpu_hertz()};
  }
  if (token[0] == 'N' || token[0] == 'n') {
    const auto index = parse_unsigned(token.substr(1));
    if (index && *index < inputs) return Step{Kind::input, static_cast<std::uint32_t>(*index)};
    if (index) {
      return bad_formula("uses " + in_quotes(token) + ", but the base events number " +
                         std::to_string(inputs));
    }
  }
  double value = 0;
  const auto parsed = std::from_chars(token.data(), token.data() + token.size(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != token.data() + token.size() ||
      !std::isfinite(value)) {
    return bad_formula("has " + in_quotes(token) + ", which is no number, operator or base event");
  }
  return Step{Kind::constant, 0, value};
}

Result<Formula> checked(Formula formula) {
  if (formula.empty()) return bad_formula("is empty");
  std::size_t pending = 0;
  for (const Step& step : formula) {
    if (is_operator(step.kind) && pending < 2) return bad_formula("lacks an operand");
    pending = is_operator(step.kind) ? pending - 1 : pending + 1;
  }
  if (pending > 1) return bad_formula("lacks an operator");
  if (auto refusal = check_size(formula)) return std::move(*refusal);
  return formula;
}

std::string_view take_token(std::string_view& text) {
  const std::size_t size = std::max<std::size_t>(text.find_first_of("+-*/() \t"), 1);
  const std::string_view token = text.substr(0, size);
  text = trim(text.substr(token.size()));
  return token;
}

// Moves the waiting operators that bind at least this tightly to the formula.
void flush_operators(std::string& waiting, int least, Formula& formula) {
  for (; !waiting.empty() && precedence(waiting.back()) >= least; waiting.pop_back()) {
    formula.push_back(operator_step(waiting.back()));
  }
}

std::string operand_text(const Step& step) {
  if (step.kind == Kind::input) return 'N' + std::to_string(step.input);
  if (step.kind == Kind::seconds) return "seconds";
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.data(), digits.data() + digits.size(), step.constant);
  return {digits.data(), written.ptr};
}

}  // namespace

Result<Formula> parse_infix(std::string_view text, std::size_t inputs) {
  Formula formula;
  std::string waiting;
  bool expects_operand = true;
  for (text = trim(text); !text.empty();) {
    const std::string_view token = take_token(text);
    if (expects_operand == (is_sign(token) || token == ")")) {
      return bad_formula(
          (expects_operand ? "lacks an operand before " : "lacks an operator before ") +
          in_quotes(token));
    }
    if (token == "(") {
      waiting += '(';
    } else if (token == ")") {
      flush_operators(waiting, 1, formula);
      if (waiting.empty()) return bad_formula("closes a parenthesis that is not open");
      waiting.pop_back();
    } else if (is_sign(token)) {
      flush_operators(waiting, precedence(token[0]), formula);
      waiting += token[0];
      expects_operand = true;
    } else {
      const auto operand = parse_operand(token, inputs);
      if (!operand) return operand.refusal();
      formula.push_back(*operand);
      expects_operand = false;
    }
  }
  flush_operators(waiting, 1, formula);
  if (!waiting.empty()) return bad_formula("leaves a parenthesis open");
  return checked(std::move(formula));
}

Result<Formula> parse_postfix(std::string_view text, std::size_t inputs) {
  Formula formula;
  for (const std::string_view token : split(text, '|')) {
    if (token.empty()) continue;
    const auto step = is_sign(token) ? operator_step(token[0]) : parse_operand(token, inputs);
    if (!step) return step.refusal();
    formula.push_back(*step);
  }
  return checked(std::move(formula));
}

std::optional<Refusal> check_size(const Formula& formula) {
  if (formula.size() > max_formula_steps) {
    return Refusal{Cause::limit,
                   "the formula has more than " + std::to_string(max_formula_steps) + " steps"};
  }
  std::size_t pending = 0;
  for (const Step& step : formula) {
    pending = is_operator(step.kind) ? pending - 1 : pending + 1;
    if (pending > max_pending_operands) {
      return Refusal{Cause::limit, "the formula is nested more than " +
                                       std::to_string(max_pending_operands) + " deep"};
    }
  }
  return std::nullopt;
}

Formula substitute(const Formula& formula, std::span<const Formula> inputs) {
  Formula result;
  for (const Step& step : formula) {
    if (step.kind == Kind::input) {
      result.insert(result.end(), inputs[step.input].begin(), inputs[step.input].end());
    } else {
      result.push_back(step);
    }
  }
  return result;
}

std::optional<long double> compute(const Formula& formula, std::span<const long double> inputs,
                                   double seconds) {
  std::array<long double, max_pending_operands> stack;
  std::size_t size = 0;
  for (const Step& step : formula) {
    if (!is_operator(step.kind)) {
      if (size == stack.size()) return std::nullopt;
      if (step.kind != Kind::input) {
        stack[size++] = step.kind == Kind::seconds ? seconds : step.constant;
        continue;
      }
      if (step.input >= inputs.size()) return std::nullopt;
      stack[size++] = inputs[step.input];
      continue;
    }
    if (size < 2) return std::nullopt;
    const long double right = stack[--size];
    long double& left = stack[size - 1];
    if (step.kind == Kind::add) {
      left += right;
    } else if (step.kind == Kind::subtract) {
      left -= right;
    } else if (step.kind == Kind::multiply) {
      left *= right;
    } else if (step.kind == Kind::divide && right != 0) {
      left /= right;
    } else {
      return std::nullopt;
    }
  }
  if (size != 1 || !std::isfinite(static_cast<double>(stack[0]))) return std::nullopt;
  return stack[0];
}

bool only_adds(const Formula& formula) {
  std::vector<bool> varies;
  for (const Step& step : formula) {
    if (!is_operator(step.kind)) {
      varies.push_back(step.kind != Kind::constant);
      continue;
    }
    const bool right = varies.back();
    varies.pop_back();
    if (step.kind == Kind::subtract) return false;
    if (right && (step.kind == Kind::divide || (step.kind == Kind::multiply && varies.back()))) {
      return false;
    }
    varies.back() = varies.back() || right;
  }
  return true;
}

std::string infix_text(const Formula& formula, std::span<const std::string> inputs) {
  struct Term {
    std::string text;
    int binding = 3;
  };
  const auto within = [](const Term& term, int binding) {
    return term.binding < binding ? '(' + term.text + ')' : term.text;
  };
  std::vector<Term> terms;
  for (const Step& step : formula) {
    if (!is_operator(step.kind)) {
      terms.push_back({step.kind == Kind::input ? inputs[step.input] : operand_text(step)});
      continue;
    }
    const char sign = sign_of(step.kind);
    const int binding = precedence(sign);
    const std::string right = within(terms.back(), sign == '+' ? binding : binding + 1);
    terms.pop_back();
    terms.back() = {within(terms.back(), binding) + ' ' + sign + ' ' + right, binding};
  }
  return terms.empty() ? "" : terms.back().text;
}

std::string postfix_text(const Formula& formula) {
  std::string text;
  for (const Step& step : formula) {
    text += is_operator(step.kind) ? std::string(1, sign_of(step.kind)) : operand_text(step);
    text += '|';
  }
  return text;
}

}  // namespace mpitally::events
