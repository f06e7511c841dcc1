#pragma once

#include <cstdint>

#include "pmpi/entry.hpp"
#include "pmpi/library.hpp"

namespace mpitally::pmpi {

// A call's arguments as C values, by their position in the C function, whatever the language.
// Arrays and results may be read only once the MPI has accepted the call.
class Arguments {
 public:
  explicit Arguments(Invocation& invocation)
      : invocation_(invocation), entry_(*invocation.entry), fortran_(invocation.is_fortran()) {}

  const Entry& entry() const { return entry_; }
  bool fortran() const { return fortran_; }
  // The request or status, in calls that have one.
  int last() const { return entry().parameters - 1; }

  Word& word(int at) const { return invocation_.words[at]; }
  template <class Value>
  Value* pointer(int at) const {
    return from_word<Value*>(word(at));
  }

  int integer(int at) const { return fortran_ ? integer(at, 0) : from_word<int>(word(at)); }
  // An element of an array, or with index 0 a result.
  int integer(int at, std::int64_t index) const {
    return fortran_ ? static_cast<int>(pointer<MPI_Fint>(at)[index]) : pointer<int>(at)[index];
  }
  bool flag(int at) const { return integer(at, 0) != 0; }

  std::int64_t large_count(int at) const {
    return fortran_ ? *pointer<MPI_Count>(at) : from_word<MPI_Count>(word(at));
  }
  std::int64_t count(int at) const { return entry().large ? large_count(at) : integer(at); }
  std::int64_t count(int at, int index) const {
    return entry().large ? pointer<MPI_Count>(at)[index] : integer(at, index);
  }

  template <class Handle>
  Handle handle(int at) const {
    return fortran_ ? handle<Handle>(at, 0) : from_word<Handle>(word(at));
  }
  template <class Handle>
  Handle handle(int at, int index) const {
    return fortran_ ? from_fortran<Handle>(pointer<MPI_Fint>(at)[index])
                    : pointer<Handle>(at)[index];
  }
  // What a thread's cache knows a handle by. Open MPI takes a call to convert one of Fortran's. The
  // number of a derived type may pass to another unseen, so only predefined types go by theirs.
  template <class Handle>
  Word cache_key(int at) const {
    if (!fortran_ || !std::is_pointer_v<Handle>) return to_word(handle<Handle>(at));
    constexpr Word predefined_types = 64;  // and a few more, in every version
    const Word number = to_word(*pointer<MPI_Fint>(at));
    if (std::is_same_v<Handle, MPI_Datatype> && number >= predefined_types)
      return to_word(handle<Handle>(at));
    return Word{1} << 63 | number;
  }
  MPI_Comm communicator() const { return handle<MPI_Comm>(entry().communicator_at); }

  bool in_place(int at) const {
    if (!fortran_) return pointer<void>(at) == MPI_IN_PLACE;  // NOLINT(performance-no-int-to-ptr)
    // A descriptor starts with the array's address.
    const bool described = entry().language == Language::fortran_descriptors;
    return fortran_sentinels().in_place.has(described ? *pointer<Word>(at) : word(at));
  }

 protected:
  Invocation& invocation() const { return invocation_; }

 private:
  Invocation& invocation_;
  const Entry& entry_;  // apart, so that it stays a constant even if the words are in memory
  bool fortran_;
};

}  // namespace mpitally::pmpi
