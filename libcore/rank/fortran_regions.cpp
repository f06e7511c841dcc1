// The subroutines of the Fortran module. A string's length follows the other arguments.
#include <mpitally/mpitally.h>

#include <cstddef>
#include <cstring>

#include "libcore/segment/layout.hpp"

namespace {

void call_with_fortran_name(int (*function)(const char*), const char* name, std::size_t length,
                            int* ierror) {
  while (length > 0 && name[length - 1] == ' ') --length;
  // One character too many is enough to have the name refused.
  char text[mpitally::segment::max_name_bytes + 2];
  length = std::min(length, sizeof text - 1);
  std::memcpy(text, name, length);
  text[length] = '\0';
  const int code = function(text);
  if (ierror != nullptr) *ierror = code;
}

}  // namespace

extern "C" MPITALLY_API void mpitally_region_begin_(const char* name, int* ierror,
                                                    std::size_t length) {
  call_with_fortran_name(mpitally_region_begin, name, length, ierror);
}

extern "C" MPITALLY_API void mpitally_region_end_(const char* name, int* ierror,
                                                  std::size_t length) {
  call_with_fortran_name(mpitally_region_end, name, length, ierror);
}
