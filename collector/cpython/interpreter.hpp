#pragma once

#include <sys/types.h>

#include <vector>

#include "collector/cpython/code_objects.hpp"
#include "collector/cpython/recent_calls.hpp"
#include "collector/symbols/symbolizer.hpp"

namespace mpitally::python {

using Stack = std::vector<Frame>;  // innermost first

// The CPython in another process, which is read while it runs.
class Interpreter {
 public:
  struct Search {
    std::unique_ptr<Interpreter> interpreter;
    std::string problem;  // why the one that is there cannot be read
  };
  static Search find(pid_t pid, const unwinding::ProcessMemory& memory, Symbolizer& symbols);

  Interpreter(const unwinding::ProcessMemory& memory, const Layout& layout, Types types,
              std::uint64_t runtime, std::string path)
      : memory_(memory),
        layout_(layout),
        runtime_(runtime),
        path_(std::move(path)),
        codes_(memory, layout, types) {}

  // Of the program or library that holds it.
  const std::string& path() const { return path_; }
  bool has_started() const {
    return memory_.read(runtime_ + layout_.interpreter.first).value_or(0) != 0;
  }
  // `tid` is the process's own number for the thread. The stack is empty if that runs no Python,
  // and there is none if it changed under every attempt to read it.
  std::optional<Stack> stack_of(pid_t tid);

 private:
  struct Link {
    std::uint64_t address, previous, code, instruction;
    std::uint8_t entry;
    bool operator==(const Link&) const = default;
  };

  pid_t thread_of(std::uint64_t state) const;
  std::vector<std::uint64_t> states_of(pid_t tid) const;
  std::optional<std::uint64_t> innermost_frame(std::uint64_t state) const;
  std::optional<std::vector<Link>> read_chain(std::uint64_t frame) const;
  std::optional<Stack> read_stack(std::uint64_t state);

  const unwinding::ProcessMemory& memory_;
  Layout layout_;
  std::uint64_t runtime_;
  std::string path_;
  CodeObjects codes_;
  RecentCalls recent_calls_;
};

}  // namespace mpitally::python
