#include "libcore/rank/region_tree.hpp"

#include <mpitally/mpitally.h>

#include <bit>
#include <cstring>
#include <string_view>

#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/records.hpp"

namespace mpitally::rank {
namespace {

using segment::Incident;

// Nodes live as long as the process does.
RegionNode* make_child(Thread& thread, std::string_view name, Priority priority) {
  const std::size_t counter_bytes = thread.counter_count * sizeof(segment::RegionCounter);
  auto* record = new_record<segment::RegionRecord>(counter_bytes + name.size() + 1, priority);
  if (record == nullptr) return nullptr;
  RegionNode& parent = *thread.region;
  record->parent = parent.record != nullptr ? parent.record->head.id : segment::RecordId::none;
  record->counters = static_cast<std::uint16_t>(thread.counter_count);
  record->name_bytes = static_cast<std::uint16_t>(name.size());
  char* stored_name = segment::tail<char>(record, counter_bytes);
  name.copy(stored_name, name.size());
  publish_record(record->head);
  return new (std::nothrow)
      RegionNode{.record = record,
                 .parent = &parent,
                 .name = priority == Priority::ordinary ? stored_name : nullptr,
                 .depth = parent.depth + 1};
}

// Names are mostly a word or two long, for which this is several times quicker than std::hash.
std::uint64_t hash_name(std::string_view name) {
  const auto load = [&]<class Word>(Word word, std::size_t at) {
    std::memcpy(&word, name.data() + at, sizeof word);
    return static_cast<std::uint64_t>(word);
  };
  const auto mix = [](std::uint64_t sum, std::uint64_t word) {
    return std::rotl((sum ^ word) * 0xbf58476d1ce4e5b9, 29);
  };
  const std::size_t size = name.size();
  if (size < 4)
    return mix(size, load(std::uint8_t{}, 0) << 24 | load(std::uint8_t{}, size / 2) << 16 |
                         load(std::uint8_t{}, size - 1) << 8);
  if (size <= 8) return mix(size, load(std::uint32_t{}, 0) << 32 | load(std::uint32_t{}, size - 4));
  std::uint64_t sum = size;
  for (std::size_t at = 0; at + 8 < size; at += 8) sum = mix(sum, load(std::uint64_t{}, at));
  return mix(sum, load(std::uint64_t{}, size - 8));
}

// The open region's child of this name, made if need be. Null past a limit.
RegionNode* find_child(Thread& thread, std::string_view name) {
  const auto parent = reinterpret_cast<std::uintptr_t>(thread.region);
  std::uint64_t key = hash_name(name);
  for (; RegionNode* known = thread.regions.find(key, parent); ++key) {
    if (std::strcmp(known->name, name.data()) == 0) return known;
  }
  if (thread.region->depth >= segment::max_depth) {
    count_incident(Incident::too_deep);
    return nullptr;
  }
  if (thread.regions_overflow) return nullptr;
  const OwnWork own_work(thread);
  std::unique_ptr<RegionNode> child(make_child(thread, name, Priority::ordinary));
  thread.regions_overflow = !child || !thread.regions.put(key, parent, child.get());
  return thread.regions_overflow ? nullptr : child.release();
}

// Regions within an overflow region have no nodes. While there are any, the thread has no guess and
// its innermost node no name, so that neither quick case applies.
void enter_overflow(Thread& thread) {
  RegionNode& parent = *thread.region;
  if (parent.overflow == nullptr) {
    const OwnWork own_work(thread);
    parent.overflow = make_child(thread, segment::overflow_name, Priority::overflow);
  }
  if (parent.overflow != nullptr) {
    enter_region(thread, *parent.overflow);
    return;
  }
  // Not even room for that: the parent takes the time as its own.
  thread.stand_in = {.record = parent.record, .parent = &parent, .depth = parent.depth};
  thread.region = &thread.stand_in;
  thread.guess = &thread.stand_in.after_begin;
}

bool is_overflow(const Thread& thread, const RegionNode& node) {
  return node.name == nullptr && &node != &thread.top;
}

void leave_innermost(Thread& thread) {
  if (thread.hidden_depth > 0) {
    --thread.hidden_depth;
  } else if (thread.region == &thread.stand_in) {
    thread.region = thread.stand_in.parent;
    thread.guess = &thread.region->after_begin;
  } else {
    leave_region(thread, *thread.region);
  }
}

// Empty if it cannot be a region's name.
std::string_view checked_name(const char* name) {
  const std::size_t size = name == nullptr ? 0 : ::strnlen(name, segment::max_name_bytes + 1);
  if (size > 0 && size <= segment::max_name_bytes) return {name, size};
  count_incident(Incident::bad_name);
  return {};
}

}  // namespace

int begin_unexpected_region(const char* name) noexcept {
  ThreadState* state = this_thread != nullptr ? this_thread : adopt_thread();
  const std::string_view checked = checked_name(name);
  if (checked.empty()) return MPITALLY_ERROR_NAME;
  if (state == nullptr) return MPITALLY_OK;
  Thread& thread = full(*state);
  if (!thread.has_regions) {
    thread.has_regions = true;
    start_counting(thread);
  }
  if (is_overflow(thread, *thread.region)) {
    ++thread.hidden_depth;
  } else if (RegionNode* child = find_child(thread, checked)) {
    *thread.guess = child;
    enter_region(thread, *child);
  } else {
    enter_overflow(thread);
  }
  return MPITALLY_OK;
}

int end_unexpected_region(const char* name) noexcept {
  ThreadState* state = adopt_thread();
  if (checked_name(name).empty()) return MPITALLY_ERROR_NAME;
  if (state == nullptr) return MPITALLY_OK;
  Thread& thread = full(*state);
  if (!is_overflow(thread, *thread.region)) {
    count_incident(Incident::mismatched_end);
    return MPITALLY_ERROR_MISMATCH;
  }
  leave_innermost(thread);
  return MPITALLY_OK;
}

void close_all_regions(Thread& thread) noexcept {
  thread.hidden_depth = 0;
  while (thread.region != &thread.top) leave_innermost(thread);
  // A thread that takes over this tree must come the slow way first, to open its counters.
  thread.top.after_begin = nullptr;
  thread.guess = &thread.top.after_begin;
}

}  // namespace mpitally::rank
