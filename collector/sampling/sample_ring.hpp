#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "collector/sampling/request.hpp"
#include "collector/symbols/code_mappings.hpp"
#include "libcore/system/file_descriptor.hpp"
#include "libcore/system/mapping.hpp"

namespace mpitally::sampling {

struct Sample {
  enum class Kind : std::uint8_t { user, kernel, page_faults };
  pid_t tid = 0;
  Kind kind = Kind::user;
  std::uint64_t address = 0;
  std::uint64_t period = 0;  // nanoseconds, or events
  std::uint64_t weight = 0;  // the period, with a share of the samples that were lost before it
  // Samples since the last that fell in the kernel, where that may not be sampled.
  std::uint64_t withheld = 0;
  bool fills_copy = false;

  // The state in user mode: the return addresses along the frame pointers, the registers, and a
  // copy of the top of the stack.
  std::vector<std::uint64_t> words;
  std::size_t registers_at = 0;
  std::size_t stack_at = 0;

  std::span<const std::uint64_t> returns() const { return std::span(words).first(registers_at); }
  std::span<const std::uint64_t> registers() const {
    return std::span(words).first(stack_at).subspan(registers_at);
  }
  std::span<const std::byte> stack() const {
    return std::as_bytes(std::span(words).subspan(stack_at));
  }
};

struct Record {
  std::uint64_t time = 0;  // of CLOCK_MONOTONIC, in nanoseconds
  std::variant<Sample, CodeMapping> what;
};

struct RingShape {
  std::size_t data_pages = 1;
  std::size_t copied_bytes = 256;  // of the stack, for each sample

  // Pages for the samples of 0.15 s.
  static std::size_t pages_for(std::uint32_t rate, std::size_t copied_bytes);
  // With as much of that copy as leaves room for so many samples.
  static RingShape fitting(std::size_t data_pages, std::size_t copied_bytes, std::size_t samples);
  std::size_t samples() const;

  friend bool operator==(const RingShape&, const RingShape&) = default;
};

// The sampling event of one thread of another process, and the ring that the kernel fills for it.
class SampleRing {
 public:
  // Null, with errno set, on failure: ENOMEM where there is no locked memory for it.
  static std::unique_ptr<SampleRing> open(const Request& request, pid_t tid, RingShape shape);

  struct News {
    std::uint64_t samples = 0;
    bool overflowed = false;  // so that news of threads and libraries may be lost too
    bool threads_changed = false;
  };
  // Appends what has arrived, which outlasts the thread. Makes no system call.
  News drain(std::vector<Record>& records);

  struct Losses {
    std::uint64_t samples = 0;
    std::uint64_t replaced = 0;  // of those, how many later samples stand for
  };
  Losses losses() const;
  // Its first samples stand in for the last losses of a drained ring whose place it takes.
  void succeed(const SampleRing& earlier);
  RingShape shape() const { return shape_; }
  bool sees_kernel() const { return sees_kernel_; }

 private:
  std::span<const std::uint64_t> ring_words() const;
  void copy_words(std::uint64_t from, std::uint64_t count, std::vector<std::uint64_t>& into) const;
  Record read_sample(std::uint64_t at, const perf_event_header& header);
  void weigh(Sample& sample, std::uint64_t count);

  RingShape shape_;
  std::uint32_t rate_ = 0;
  bool is_time_ = true;
  bool sees_kernel_ = false;
  bool counts_gaps_ = false;
  bool reads_lost_ = false;
  FileDescriptor event_;   // empty unless it can say how many samples were lost
  FileDescriptor faults_;  // samples page faults, where the kernel may not be sampled
  Mapping ring_;
  Losses losses_;                    // as announced in the ring
  std::uint64_t just_lost_ = 0;      // since the last sample
  std::uint64_t inherited_ = 0;      // losses of the ring before it, until the first sample
  std::uint64_t accounted_for_ = 0;  // of the event's count, by samples and the gaps between them
};

}  // namespace mpitally::sampling
