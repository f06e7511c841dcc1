#pragma once

namespace mpitally {

struct HiddenChild {
  const char* const* arguments = nullptr;  // the first is the program's path
  const char* const* environment = nullptr;
  int descriptor = -1;  // if any, the child has it as number 3
  bool own_session = false;
};

// Runs a program to its end, without the calling process noticing: it gets no SIGCHLD, its wait()
// finds no child, and its fork handlers do not run. Returns 0, or why the program did not start.
int run_hidden(const HiddenChild& child);

}  // namespace mpitally
