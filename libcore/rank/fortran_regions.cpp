// The subroutines of the Fortran module. A string's length follows the other arguments.
#include <mpitally/mpitally.h>

#include <cstddef>
#include <cstring>
#include <string_view>

#include "libcore/rank/region_tree.hpp"

namespace {

using mpitally::rank::full;
using mpitally::rank::RegionNode;
using mpitally::rank::this_thread;

[[gnu::always_inline]] inline std::string_view without_padding(const char* name,
                                                               std::size_t length) {
  while (length >= 8 && std::memcmp(name + length - 8, "        ", 8) == 0) length -= 8;
  while (length > 0 && name[length - 1] == ' ') --length;
  return {name, length};
}

[[gnu::always_inline]] inline bool is_named(const RegionNode* node, std::string_view name) {
  return node != nullptr && node->name != nullptr &&
         name == std::string_view(node->name, node->record->name_bytes);
}

bool is_unheard(std::string_view name) {
  return this_thread == nullptr && mpitally::rank::is_off() && !name.empty();
}

[[gnu::noinline]] int call_with_c_name(int (*function)(const char*), std::string_view name) {
  // One character too many is enough to have the name refused.
  char text[mpitally::segment::max_name_bytes + 2];
  text[name.copy(text, sizeof text - 1)] = '\0';
  return function(text);
}

}  // namespace

extern "C" MPITALLY_API void mpitally_region_begin_(const char* padded, int* ierror,
                                                    std::size_t length) {
  const std::string_view name = without_padding(padded, length);
  int code = MPITALLY_OK;
  if (this_thread != nullptr && is_named(*this_thread->guess, name)) [[likely]] {
    enter_region(full(*this_thread), **this_thread->guess);
  } else if (!is_unheard(name)) {
    code = call_with_c_name(mpitally_region_begin, name);
  }
  if (ierror != nullptr) *ierror = code;
}

extern "C" MPITALLY_API void mpitally_region_end_(const char* padded, int* ierror,
                                                  std::size_t length) {
  const std::string_view name = without_padding(padded, length);
  int code = MPITALLY_OK;
  if (this_thread != nullptr && is_named(this_thread->region, name)) [[likely]] {
    leave_region(full(*this_thread), *this_thread->region);
  } else if (!is_unheard(name)) {
    code = call_with_c_name(mpitally_region_end, name);
  }
  if (ierror != nullptr) *ierror = code;
}
