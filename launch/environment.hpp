#pragma once

#include <map>
#include <string>
#include <vector>

namespace mpitally::launch {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// A command and all of its environment.
struct Launch {
  Words words;
  Variables variables;
};

// Those in this process's settings, since a script may change its folder before it starts a
// program.
void make_paths_absolute();

Variables own_variables();

// Empty if it is not set.
std::string value_of(const Variables& variables, const std::string& name);

// Puts `first` before what the variable already holds.
void prepend(Variables& variables, const std::string& name, const std::string& first,
             char separator);

// Those that ranks need in order to be profiled as the user asked.
Variables profiler_settings(const Variables& variables);

// The file that a word would run, as mpirun has it: by its --path, by PATH, and then in the working
// folder. Empty if there is none.
std::string find_program(const std::string& word);

// Prints "mpitally: TEXT" on standard error. A failure to do so changes no exit code.
void say(const std::string& text);

// Turns this process into the command. If that fails, says why and returns the shell's exit code.
int become(const Launch& launch);

}  // namespace mpitally::launch
