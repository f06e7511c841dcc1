#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "analysis/text/text_report.hpp"
#include "cli/screen.hpp"
#include "collector/journal/journal.hpp"

namespace mpitally::cli {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const std::string& file) {
  return file.empty() || file == "-";
}

bool holds_profile(const fs::path& path) {
  char start[4] = {};
  std::ifstream(path, std::ios::binary).read(start, sizeof start);
  return std::string_view(start, sizeof start) == "\x89HDF" || is_journal(path);
}

void write_file(const fs::path& path, const std::string& name,
                const std::function<void(std::ostream&)>& write) {
  std::ofstream out(path, std::ios::binary);
  if (out) {
    write(out);
    out.close();
  }
  if (!out) throw std::system_error(errno, std::generic_category(), "cannot write " + name);
}

}  // namespace

void write_output(const std::string& file, const std::function<void(std::ostream&)>& write) {
  if (is_standard_output(file)) return write(std::cout);
  std::error_code ignored;
  if (fs::is_regular_file(file, ignored) && holds_profile(file)) {
    throw std::runtime_error(file + " holds a profile, and is not overwritten");
  }
  // Readers would take the new file for the profile, and no longer find the journals.
  if (!fs::exists(file, ignored) && !journals_of(file).empty()) {
    throw std::runtime_error(file +
                             " is the output of a running or a killed job; choose another name");
  }
  const fs::file_status status = fs::symlink_status(file, ignored);
  // Renaming would replace a device, a pipe or a link, and not write to it.
  if (fs::exists(status) && !fs::is_regular_file(status)) return write_file(file, file, write);
  const fs::path draft = file + ".part" + std::to_string(getpid());
  try {
    write_file(draft, file, write);
    if (fs::exists(status)) fs::permissions(draft, status.permissions(), ignored);
    fs::rename(draft, file);
  } catch (...) {
    fs::remove(draft, ignored);
    throw;
  }
}

bool is_terminal(const std::string& file) {
  return is_standard_output(file) && isatty(STDOUT_FILENO) == 1;
}

std::size_t screen_height(const std::string& file) {
  const auto size = is_terminal(file) ? screen_size(STDOUT_FILENO) : std::nullopt;
  return size && size->rows > 1 ? size->rows - 1 : analysis::usual_height;  // less the prompt
}

analysis::TextStyle text_style(const std::string& file) {
  analysis::TextStyle style;
  if (!is_terminal(file)) return style;
  const char* no_colour = std::getenv("NO_COLOR");
  style.colour = (no_colour == nullptr || *no_colour == '\0') && !terminal_is_dumb();
  if (const auto size = screen_size(STDOUT_FILENO)) {
    style.width = std::clamp<std::size_t>(size->columns, 40, style.width);
  }
  return style;
}

}  // namespace mpitally::cli
