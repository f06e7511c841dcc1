// The way from an exported symbol to its rule, and on to the MPI.
//
// No wrapped function takes or returns a floating-point value, so on the 64-bit Linux ABIs every
// argument, in C or Fortran, fills one register or stack slot. Wrappers pass them on as whole
// words. That keeps them intact even in a program of the other MPI family, whose handles have
// another width.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "libcore/rank/mpi_function.hpp"

#define MPITALLY_WRAPPER extern "C" __attribute__((visibility("default")))

namespace mpitally::pmpi {

using Word = std::uintptr_t;
static_assert(sizeof(Word) == 8, "an MPI_Offset must fit in a word");

enum class Language : std::uint8_t {
  c,
  fortran,
  fortran_descriptors,  // mpi_f08 where buffers are passed as array descriptors
};

// When a call moves its data.
enum class Form : std::uint8_t {
  local,  // it moves none
  blocking,
  nonblocking,
  persistent,  // at each MPI_Start
};

constexpr bool moves_data(Form form) {
  return form == Form::blocking || form == Form::nonblocking;
}

// One exported symbol.
struct Entry {
  rank::MpiFunction function;
  const char* symbol;
  Language language;
  bool large;  // its counts are MPI_Count
  Form form;
  std::uint8_t words;
  std::uint8_t parameters;  // in C; Fortran's ierror follows them
  // The positions of the first MPI_Comm, MPI_Comm* and MPI_Datatype, where it has them.
  std::uint8_t communicator_at;
  std::uint8_t created_at;
  std::uint8_t datatype_at;
  std::atomic<void*> next{nullptr};  // the following tool's definition, or the MPI's
};

// Fills in `entry.next`, if the process has another definition. Returns something callable.
[[gnu::cold, gnu::noinline]] void* find_next(Entry& entry) noexcept;

// Calls are forwarded with one of three lengths, since a function ignores surplus arguments.
inline constexpr std::size_t few_words = 6;
inline constexpr std::size_t more_words = 8;
inline constexpr std::size_t max_words = 16;

// One call of an entry. A rule may replace arguments before it forwards them.
struct Invocation {
  Entry* entry;
  const void* caller;
  Word words[max_words];

  bool is_fortran() const { return entry->language != Language::c; }

  [[gnu::always_inline]] Word forward() const {
    void* next = entry->next.load(std::memory_order_relaxed);
    if (next == nullptr) [[unlikely]] {
      next = find_next(*entry);
    }
    if (entry->words <= few_words) return call(next, std::make_index_sequence<few_words>());
    if (entry->words <= more_words) [[likely]] {
      return call(next, std::make_index_sequence<more_words>());
    }
    return call(next, std::make_index_sequence<max_words>());
  }

 private:
  template <std::size_t... at>
  [[gnu::always_inline]] Word call(void* next, std::index_sequence<at...>) const {
    return reinterpret_cast<Word (*)(decltype(Word{at})...)>(next)(words[at]...);
  }
};

using Rule = Word(Invocation&);

// Forwards a call without recording it.
Word pass(Invocation& invocation);

// True while an MPI of this library's family is initialised and profiled.
extern __attribute__((visibility("hidden"))) std::atomic<bool> live;

template <Rule rule, CallKind kind, class... Words>
[[gnu::always_inline]] inline Word enter(Entry& entry, const void* caller, Words... words) {
  constexpr std::size_t given = sizeof...(Words);
  static_assert(given < max_words);
  constexpr std::size_t forwarded = given <= few_words    ? few_words
                                    : given <= more_words ? more_words
                                                          : max_words;
  const bool wanted = kind == CallKind::init || live.load(std::memory_order_acquire);
  if (!wanted) {
    void* next = entry.next.load(std::memory_order_relaxed);
    if (next != nullptr) return reinterpret_cast<Word (*)(Words...)>(next)(words...);
  }
  Invocation invocation;
  invocation.entry = &entry;
  invocation.caller = caller;
  std::size_t at = 0;
  ((invocation.words[at++] = words), ...);
  for (; at < forwarded; ++at) invocation.words[at] = 0;
  return (wanted ? rule : pass)(invocation);
}

}  // namespace mpitally::pmpi
