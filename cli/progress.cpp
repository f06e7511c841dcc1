#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>

#include "analysis/format/safe_text.hpp"
#include "cli/screen.hpp"

namespace mpitally::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

bool in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

// A line that wrapped could not be erased.
std::size_t progress_width() {
  const auto size = screen_size(STDERR_FILENO);
  return size && size->columns > 10 ? size->columns - 1 : 79;
}

}  // namespace

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (isatty(STDERR_FILENO) == 1 && !terminal_is_dumb())
    thread_ = std::thread(&Progress::show_until_finished, this);
}

void Progress::now(std::string activity) {
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::writing(const std::string& output) {
  namespace fs = std::filesystem;
  const bool named = !output.empty() && output != "-";
  std::error_code ignored;
  if (fs::is_other(fs::status(named ? output : "/dev/stdout", ignored))) return finish();
  now(named ? "writing " + output : "writing");
}

void Progress::finish() {
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  finishing_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Progress::show_until_finished() {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  bool shown = false;
  std::unique_lock lock(mutex_);
  for (auto pause = 2000ms; !finishing_.wait_for(lock, pause, [&] { return finished_; });
       pause = 250ms) {
    if (in_background()) continue;
    const auto seconds = (std::chrono::steady_clock::now() - start) / 1s;
    const std::string line = fmt::format("mpitally: {}, {} s", activity_, seconds);
    std::fputs((erase_line + analysis::shortened(line, progress_width())).c_str(), stderr);
    shown = true;
  }
  if (shown) std::fputs(erase_line, stderr);
}

}  // namespace mpitally::cli
