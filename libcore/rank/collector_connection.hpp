#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "libcore/link/parting.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally::rank {

// A rank's line to its node collector. Every wait in it is bounded.
class CollectorConnection {
 public:
  // Connects, starting the collector if this is the host's first rank, and sends `hello`. A process
  // that finds its rank taken (a rank's child, say) becomes a job by itself, and `hello.launch`
  // says so. Returns why it failed, or nothing.
  std::string open(link::Hello& hello, int segment);

  bool send(const link::Counters& counters, std::span<const int> descriptors);

  // Waits a moment for the collector to read and store all of the host's ranks.
  void announce_abort();

  link::Parting leave(const link::Done& done, double wait_seconds);

  // In a forked child, whose copy would hide its parent's death from the collector.
  void drop();

 private:
  std::string connect(const std::string& name);
  bool is_still_ours() const;
  template <class Message>
  bool send_patiently(const Message& message, std::span<const int> descriptors);

  FileDescriptor socket_;
  ino_t inode_ = 0;
  bool stalled_ = false;
};

}  // namespace mpitally::rank
