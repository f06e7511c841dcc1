#include <mpitally/mpitally.h>

#include <cstring>

#include "libcore/rank/region_tree.hpp"

namespace rank = mpitally::rank;

namespace {

// These two are apart so that a process that is not profiled does not even save registers.
[[gnu::noinline]] int begin_on(const char* name, rank::ThreadState& thread) {
  // The text is compared, not the pointer: the caller may reuse its buffer.
  rank::RegionNode* guess = *thread.guess;
  if (guess == nullptr || name == nullptr || std::strcmp(guess->name, name) != 0) [[unlikely]] {
    return rank::begin_unexpected_region(name);
  }
  rank::enter_region(rank::full(thread), *guess);
  return MPITALLY_OK;
}

[[gnu::noinline]] int end_on(const char* name, rank::ThreadState& thread) {
  rank::RegionNode& node = *thread.region;
  if (node.name == nullptr || name == nullptr || std::strcmp(node.name, name) != 0) [[unlikely]] {
    return rank::end_unexpected_region(name);
  }
  rank::leave_region(rank::full(thread), node);
  return MPITALLY_OK;
}

bool nothing_to_record(const char* name) {
  return rank::is_off() && name != nullptr && *name != '\0';
}

}  // namespace

int mpitally_region_begin(const char* name) {
  if (rank::this_thread != nullptr) return begin_on(name, *rank::this_thread);
  return nothing_to_record(name) ? MPITALLY_OK : rank::begin_unexpected_region(name);
}

int mpitally_region_end(const char* name) {
  if (rank::this_thread != nullptr) return end_on(name, *rank::this_thread);
  return nothing_to_record(name) ? MPITALLY_OK : rank::end_unexpected_region(name);
}

const char* mpitally_strerror(int code) {
  switch (code) {
    case MPITALLY_OK:
      return "no error";
    case MPITALLY_ERROR_NAME:
      return "a region's name must have 1 to 4096 bytes";
    case MPITALLY_ERROR_MISMATCH:
      return "the name is not that of the innermost region open on this thread";
    default:
      return "not an error code of mpitally";
  }
}
