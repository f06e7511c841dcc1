#pragma once

#include <array>
#include <cstring>

#include "pmpi/arguments.hpp"

namespace mpitally::pmpi {

// Room for one status in any language. Fortran's has the ints of C's, each as an INTEGER.
struct alignas(MPI_Status) StatusSpace {
  static constexpr std::size_t fields = sizeof(MPI_Status) / sizeof(int);
  MPI_Fint integers[fields];
};

// These take the status argument, which is always the last.
// NOLINTBEGIN(performance-no-int-to-ptr)
inline bool ignores_status(const Arguments& call) {
  const Word given = call.word(call.last());
  return call.fortran() ? fortran_sentinels().status_ignore.has(given)
                        : given == to_word(MPI_STATUS_IGNORE);
}

inline bool ignores_statuses(const Arguments& call) {
  const Word given = call.word(call.last());
  return call.fortran() ? fortran_sentinels().statuses_ignore.has(given)
                        : given == to_word(MPI_STATUSES_IGNORE);
}
// NOLINTEND(performance-no-int-to-ptr)

// Has the MPI write to `space` if the caller wants no status.
inline void supply_status(const Arguments& call, StatusSpace& space) {
  if (!ignores_status(call)) return;
  space = {};
  call.word(call.last()) = to_word(&space);
}

inline MPI_Status read_status(const Arguments& call, int index = 0) {
  if (!call.fortran()) return call.pointer<MPI_Status>(call.last())[index];
  std::array<int, StatusSpace::fields> fields;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    fields[field] =
        call.integer(call.last(), static_cast<std::int64_t>(index * fields.size() + field));
  }
  MPI_Status status;
  std::memcpy(&status, fields.data(), sizeof status);
  return status;
}

}  // namespace mpitally::pmpi
