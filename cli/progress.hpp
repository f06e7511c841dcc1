#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace mpitally::cli {

// Once it has lived for two seconds, keeps a line on standard error that says what is being done,
// if that is a terminal. The line is erased at the end, so print nothing meanwhile.
class Progress {
 public:
  explicit Progress(std::string activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { finish(); }

  void now(std::string activity);
  // Goes on while results are written to a file, and finishes if they may appear on the terminal.
  void writing(const std::string& output);
  void finish();

 private:
  void show_until_finished();

  std::mutex mutex_;
  std::condition_variable finishing_;
  std::string activity_;
  bool finished_ = false;
  std::thread thread_;
};

}  // namespace mpitally::cli
