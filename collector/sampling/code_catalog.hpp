#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/sampling/sample_pages.hpp"
#include "collector/symbols/symbolizer.hpp"

namespace mpitally::sampling {

struct KnownName {
  Name name;
  wire::Digest digest;
};
using SharedName = std::shared_ptr<const KnownName>;

// What is at an address.
struct Place {
  // First the function that samples here count for, then those that it was inlined into.
  std::vector<SharedName> functions;
  SharedName file;  // null without a line
  std::int32_t line = 0;
  bool openmp = false;     // in the runtime, or in the body of a construct
  bool frameless = false;  // as Module::is_frameless
};

// The file behind a piece of a process's code.
struct CodeFile {
  pid_t pid = 0;
  std::string path;
  std::uint64_t inode = 0;
  bool opened = false;
  Module* module = nullptr;
};

// The places that a host's ranks were seen at, each looked up once. It forgets them all when it is
// full; names live on for as long as a tally holds them.
class CodeCatalog {
 public:
  CodeCatalog(Symbolizer& symbolizer, std::chrono::milliseconds stretch)
      : symbolizer_(symbolizer), time_(stretch) {}

  bool has_time() const { return time_.is_left(); }
  // Valid until the next call. While there is no time, a new place gets only its symbol.
  const Place& place_at(CodeFile& file, std::uint64_t file_offset);
  SharedName intern(Name name);
  // A function of the system's libraries, as a part of the MPI or OpenMP runtime that called it.
  SharedName on_behalf_of(CodeCategory runtime, const Name& function);

 private:
  Place look_up(const CodeFile& file, std::uint64_t file_offset, bool lines);

  Symbolizer& symbolizer_;
  TimeAllowance time_;
  std::unordered_map<std::uint64_t, Place> places_;
  std::unordered_map<std::uint64_t, SharedName> names_;
  Place provisional_;
};

}  // namespace mpitally::sampling
