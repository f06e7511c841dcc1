// A job's data, between the collectors and in a journal, is a set of pages. A page holds cumulative
// values and replaces any page of the same key with a lower sequence number. Pages can therefore be
// sent twice, merged in any order and dropped once superseded, and the root never decodes them.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <tuple>

#include "libcore/wire/codec.hpp"

namespace mpitally {

// What a page holds; sections.hpp and the *_pages.hpp of journal/, sampling/ and tracing/ have the
// structures. Journals hold these numbers. A reader skips sections that it does not know.
enum class Section : std::uint32_t {
  job = 1,
  region_name = 2,
  site = 3,
  event_list = 4,
  command = 5,
  host = 6,
  old_sample_name = 7,  // this, 26 and 27 are those of assembly/old_samples.cpp
  failure = 8,
  remark = 9,
  declaration = 10,
  code = 11,
  stack_frame = 12,
  finalising = 13,
  old_regions = 20,  // this and the next five numbers are those of version_1.cpp
  old_functions = 26,
  old_details = 27,
  rows = 30,
  ring_part = 31,
  message_sizes = 32,
  communicator_names = 33,
  renumbering = 99,
  identity = 100,
  status = 101,
};

// Keys sort so that whatever a page refers to is written before it: what all ranks share, then each
// rank with its status last, then the hosts, whose pages say that all before them is final.
inline constexpr std::int32_t shared_by_ranks = -1;
inline constexpr std::int32_t after_all_ranks = std::numeric_limits<std::int32_t>::max();
// The rows of tables of hosts. Their times are nanoseconds, and their moments those since 1970.
inline constexpr std::int32_t of_hosts = after_all_ranks - 1;

struct PageKey {
  std::int32_t rank = shared_by_ranks;
  Section section{};
  std::uint64_t index = 0;  // a page number, or the digest of what a shared page defines

  friend bool operator==(const PageKey&, const PageKey&) = default;
  friend bool operator<(const PageKey& first, const PageKey& second) {
    return std::tie(first.rank, first.section, first.index) <
           std::tie(second.rank, second.section, second.index);
  }
  static void fields(auto& self, auto& visit) { visit(self.rank, self.section, self.index); }
};

struct Page {
  PageKey key;
  std::uint64_t sequence = 0;
  std::string bytes;

  static void fields(auto& self, auto& visit) { visit(self.key, self.sequence, self.bytes); }
};

}  // namespace mpitally
