#include "libcore/settings/paths.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "libcore/settings/settings.hpp"
#include "libcore/system/words.hpp"

namespace mpitally {
namespace {

using Folder = std::array<char, PATH_MAX>;

Folder current_folder() {
  const int error = errno;
  Folder folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr) folder[0] = '\0';
  errno = error;
  return folder;
}

// Not a global, since a region in the program's own static constructor may ask first.
const Folder& folder_at_load() {
  static const Folder folder = current_folder();
  return folder;
}

[[gnu::constructor]] void note_folder_at_load() {
  folder_at_load();
}

}  // namespace

std::string meant_path(std::string_view text) {
  text = trim(text);
  if (text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'')) {
    text = text.substr(1, text.size() - 2);
  }
  const auto home = variable("HOME");
  if (home && (text == "~" || text.starts_with("~/"))) return *home + std::string(text.substr(1));
  return std::string(text);
}

std::string starting_folder() {
  return folder_at_load().data();
}

std::string from_starting_folder(const std::string& path) {
  const std::string folder = starting_folder();
  const bool has_moved = !folder.empty() && folder != current_folder().data();
  return has_moved && !path.starts_with('/') ? folder + '/' + path : path;
}

}  // namespace mpitally
