#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace mpitally::cli {

// A subcommand's options and its --help. Each option is bound to a variable, which keeps its value
// unless the option is given. Names are written "output,o". This is the one user of
// Boost.Program_options, whose headers are slow to compile.
class Options {
 public:
  // `usage` and `example` are whole command lines; `about` is a few sentences.
  Options(std::string usage, std::string about, std::string example);
  ~Options();

  Options& flag(const char* names, bool& value, const char* help);
  // For std::string, int and double; a vector of strings takes one or more words.
  template <class Value>
  Options& value(const char* names, const char* placeholder, Value& value, const char* help);
  Options& choice(const char* names, std::vector<std::string> choices, std::string& value,
                  const char* help);

  // One word that must be given, such as PROFILE.
  Options& operand(const char* placeholder, std::string& value);
  // One or more such words.
  Options& operands(const char* placeholder, std::vector<std::string>& values);
  // A command to run, which may be empty: all from "--" or the first word that is not an option.
  Options& command(std::vector<std::string>& words);

  // False if it has printed the help, and there is nothing left to do. Throws UsageError.
  [[nodiscard]] bool parse(const Arguments& arguments);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mpitally::cli
