#include <unistd.h>
#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "analysis/top/frame.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/screen.hpp"
#include "collector/recovery/open_profile.hpp"

namespace mpitally::cli {
namespace {

// The latest report on a job, and the one before.
class Watch {
 public:
  explicit Watch(const std::string& path)
      : job_(path, LeftJournals::most_ranks_for_a_glance), report_(read()) {}

  bool live() const { return report_.job.live; }

  void refresh() {
    analysis::Report next = read();
    if (next.job.seconds > report_.job.seconds) earlier_ = std::move(report_);
    report_ = std::move(next);
  }

  std::string frame() const {
    const ScreenSize size = screen_size(STDOUT_FILENO).value_or(ScreenSize{});
    analysis::TextStyle style = text_style("");
    style.width = size.columns;
    return analysis::render_frame(report_, earlier_ ? &*earlier_ : nullptr, style,
                                  std::max<std::size_t>(size.rows - 1, 1));
  }

 private:
  analysis::Report read() {
    const Profile profile = job_.read();
    analysis::ReportOptions options;
    options.top = 300;  // more than any screen has lines
    options.follows_path = false;
    options.only_failures = job_.is_outline();
    return analysis::make_report(profile, options);
  }

  ProfileFollower job_;
  analysis::Report report_;
  std::optional<analysis::Report> earlier_;
};

void show_on_screen(Watch& watch, double interval) {
  Screen screen;
  using Clock = std::chrono::steady_clock;
  // Keys and resizing redraw the frame, and do not put off the next reading.
  for (auto read_at = Clock::now(); watch.live();) {
    screen.draw(watch.frame() + "q quits");
    const double left = interval - std::chrono::duration<double>(Clock::now() - read_at).count();
    const Screen::Input input = screen.wait(std::max(left, 0.0));
    if (input == Screen::Input::quit) return;
    if (input == Screen::Input::redraw && left > 0) continue;
    watch.refresh();
    read_at = Clock::now();
  }
}

void print_frames(Watch& watch, double interval) {
  while (watch.live() && std::cout << watch.frame() << std::endl) {
    std::this_thread::sleep_for(std::chrono::duration<double>(interval));
    watch.refresh();
  }
}

}  // namespace

int top_command(const Arguments& arguments) {
  std::string path;
  bool once = false;
  double interval = 2;
  Options options(
      "mpitally top PROFILE [--once] [--interval SECONDS]",
      "Shows a running job until it ends: its progress and efficiency, where its ranks are now,\n"
      "which are slowest, and whom they wait for if it stalls. PROFILE is the job's output path.\n"
      "It works on any host that sees that folder, and does not disturb the job. q quits.",
      "mpitally top job.h5");
  options.operand("PROFILE", path)
      .flag("once", once, "print one frame and exit")
      .value("interval", "SECONDS", interval, "the time between frames (default: 2)");
  if (!options.parse(arguments)) return 0;
  if (interval < 0.1 || interval > 86400) throw UsageError("--interval must be from 0.1 to 86400");

  Progress progress("reading " + path);
  Watch watch(path);
  progress.finish();
  if (!once && watch.live())
    (is_terminal("") && !terminal_is_dumb() ? show_on_screen : print_frames)(watch, interval);
  std::cout << watch.frame();
  return 0;
}

}  // namespace mpitally::cli
