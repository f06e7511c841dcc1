#include "collector/symbols/readable_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace mpitally {
namespace {

// Expression templates make names of many kilobytes, and demangling can take exponential time.
constexpr std::size_t longest_symbol = 2048;
constexpr std::size_t longest_name = 400;

bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

// Where the bracket opens that `close` closes.
std::size_t opening_parenthesis(std::string_view text, std::size_t close) {
  int depth = 0;
  for (std::size_t at = close + 1; at-- > 0;) {
    if (text[at] == ')') ++depth;
    if (text[at] == '(' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

std::string_view without_parameters(std::string_view name) {
  const std::size_t close = name.rfind(')');
  if (close == std::string_view::npos || name.find("::", close) != std::string_view::npos) {
    return name;
  }
  return name.substr(0, opening_parenthesis(name, close));
}

// Only templates have their return type in their name.
std::string_view without_return_type(std::string_view name) {
  if (!name.ends_with('>')) return name;
  const std::size_t end = std::min(name.find("operator"), name.size());
  int depth = 0;
  for (std::size_t at = 0; at < end; ++at) {
    if (name[at] == '<' || name[at] == '(') ++depth;
    if (name[at] == '>' || name[at] == ')') --depth;
    const bool qualifier_follows = name.substr(at).starts_with(" const");
    if (name[at] == ' ' && depth == 0 && !qualifier_follows) return name.substr(at + 1);
  }
  return name;
}

std::string cpp_name(const std::string& symbol) {
  if (symbol.size() > longest_symbol) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? std::string(without_return_type(without_parameters(text.get()))) : symbol;
}

// Flang writes each scope as a capital letter and a name: _QMsolverPstep.
std::string flang_name(std::string_view scopes) {
  std::string name;
  for (const char letter : scopes) {
    if (!is_capital(letter)) {
      name += letter;
    } else if (!name.empty()) {
      name += "::";
    }
  }
  return name;
}

std::string plain_name(std::string name, bool fortran) {
  if (name == "MAIN__" || name == "_QQmain") return std::string(fortran_main_program);
  if (name.starts_with("_QM") || name.starts_with("_QP") || name.starts_with("_QF")) {
    return flang_name(std::string_view(name).substr(2));
  }
  if (const auto at = name.find("_MOD_"); at != std::string::npos && name.starts_with("__")) {
    return name.replace(at, 5, "::").substr(2);
  }
  if (!name.ends_with('_') || name.starts_with('_') ||
      std::any_of(name.begin(), name.end(), is_capital)) {
    return name;
  }
  const std::size_t intel_module = name.find("_mp_");
  if (intel_module != std::string::npos) name.replace(intel_module, 4, "::");
  if (fortran || intel_module != std::string::npos) name.pop_back();
  return name;
}

}  // namespace

std::string readable_name(std::string_view symbol, bool fortran) {
  std::string stem(symbol.substr(0, symbol.find_first_of(".@", 1)));
  std::string name = stem.starts_with("_Z") ? cpp_name(stem) : plain_name(std::move(stem), fortran);
  if (name.size() > longest_name) name.replace(longest_name - 3, std::string::npos, "...");
  return name;
}

}  // namespace mpitally
