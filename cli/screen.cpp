#include "cli/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <string>
#include <system_error>

namespace mpitally::cli {

bool terminal_is_dumb() {
  const char* terminal = std::getenv("TERM");
  return terminal != nullptr && std::string_view(terminal) == "dumb";
}

std::optional<ScreenSize> screen_size(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return std::nullopt;
  return ScreenSize{size.ws_col, size.ws_row};
}

Screen::Screen() {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH})
    sigaddset(&wanted, number);
  signals_ = FileDescriptor(signalfd(-1, &wanted, SFD_CLOEXEC));
  if (signals_.get() < 0)
    throw std::system_error(errno, std::generic_category(), "cannot watch for signals");
  sigprocmask(SIG_BLOCK, &wanted, &old_mask_);
  enter();
}

Screen::~Screen() {
  leave();
  sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
}

void Screen::enter() {
  if (termios mode{}; tcgetattr(STDIN_FILENO, &mode) == 0) {
    keyboard_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  std::cout << "\x1b[?1049h\x1b[?25l" << std::flush;  // alternate screen, no cursor
}

void Screen::leave() {
  std::cout << "\x1b[?25h\x1b[?1049l" << std::flush;
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

void Screen::draw(std::string_view lines) const {
  // Each line is erased just before it is written, since clearing the whole screen flickers.
  std::string output = "\x1b[H\x1b[K";
  for (const char byte : lines) {
    output += byte;
    if (byte == '\n') output += "\x1b[K";
  }
  std::cout << output << "\x1b[J" << std::flush;
}

Screen::Input Screen::on_signal() {
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return Input::quit;
  if (signal.ssi_signo != SIGTSTP)
    return signal.ssi_signo == SIGWINCH ? Input::redraw : Input::quit;
  leave();
  raise(SIGSTOP);
  enter();
  return Input::redraw;
}

Screen::Input Screen::wait(double seconds) {
  pollfd sources[] = {{signals_.get(), POLLIN, 0}, {keyboard_ ? STDIN_FILENO : -1, POLLIN, 0}};
  if (poll(sources, 2, static_cast<int>(seconds * 1000)) <= 0) return Input::none;
  if (sources[0].revents != 0) return on_signal();
  char key = 0;
  return read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q' ? Input::quit : Input::redraw;
}

}  // namespace mpitally::cli
