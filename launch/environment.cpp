#include "launch/environment.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string_view>

#include "libcore/settings/paths.hpp"
#include "libcore/settings/settings.hpp"

namespace mpitally::launch {
namespace {

bool is_executable(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

void make_paths_absolute() {
  for (const char* name :
       {"MPITALLY_OUTPUT", "MPITALLY_LOG", "PAPI_OUTPUT_DIRECTORY", "PAPI_USER_EVENTS_FILE"}) {
    const std::string path = meant_path(variable(name).value_or(""));
    if (!path.empty() && !path.starts_with('/') && !starting_folder().empty()) {
      ::setenv(name, (starting_folder() + '/' + path).c_str(), 1);
    }
  }
}

Variables own_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != text.npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::string value_of(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string() : found->second;
}

void prepend(Variables& variables, const std::string& name, const std::string& first,
             char separator) {
  std::string& value = variables[name];
  if (value == first || value.starts_with(first + separator)) return;
  value = value.empty() ? first : first + separator + value;
}

Variables profiler_settings(const Variables& variables) {
  Variables settings;
  for (const auto& variable : variables) {
    const std::string& name = variable.first;
    if (name.starts_with("MPITALLY_") || name.starts_with("PAPI_")) settings.insert(variable);
  }
  return settings;
}

std::string find_program(const std::string& word) {
  if (word.find('/') != word.npos) return is_executable(word) ? word : "";
  const char* path = std::getenv("PATH");
  std::string list = std::string(path != nullptr ? path : "/bin:/usr/bin") + ":.";
  // Open MPI 4 passes on its --path so, and leaves the search to the fork agent.
  if (const char* first = std::getenv("OMPI_exec_path")) list = fmt::format("{}:{}", first, list);
  std::istringstream folders(list);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string file = fmt::format("{}/{}", folder.empty() ? "." : folder, word);
    if (is_executable(file)) return file;
  }
  return "";
}

void say(const std::string& text) {
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  std::fprintf(stderr, "mpitally: %s\n", text.c_str());
  std::signal(SIGPIPE, handler);
}

int become(const Launch& launch) {
  Words entries;
  for (const auto& [name, value] : launch.variables) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  const std::string found = find_program(launch.words.front());
  const std::string& file = found.empty() ? launch.words.front() : found;
  ::execvpe(file.c_str(), pointers_to(launch.words).data(), pointers_to(entries).data());
  const int error = errno;
  say(fmt::format("cannot run {}: {}", launch.words.front(), std::strerror(error)));
  return error == ENOENT ? 127 : 126;
}

}  // namespace mpitally::launch
