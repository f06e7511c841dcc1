#pragma once

#include <signal.h>
#include <termios.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally::cli {

struct ScreenSize {
  std::size_t columns = 100;
  std::size_t rows = 40;
};

// Nothing unless the descriptor is a terminal that knows its size.
std::optional<ScreenSize> screen_size(int descriptor);

// Whether TERM says that escape sequences are not understood.
bool terminal_is_dumb();

// The terminal's alternate screen, for as long as this lives. Signals that would end the program
// arrive as Input::quit, so that the terminal is always restored.
class Screen {
 public:
  enum class Input : std::uint8_t { none, redraw, quit };

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  void draw(std::string_view lines) const;
  Input wait(double seconds);

 private:
  void enter();
  void leave();
  Input on_signal();

  std::optional<termios> keyboard_;  // its mode before, if standard input is a terminal
  sigset_t old_mask_{};
  FileDescriptor signals_;
};

}  // namespace mpitally::cli
