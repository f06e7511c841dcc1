#include "pmpi/entry.hpp"

#include <cstdio>
#include <string_view>

#include "libcore/rank/lifecycle.hpp"
#include "pmpi/library.hpp"
#include "pmpi/symbols.hpp"

namespace mpitally::pmpi {
namespace {

Word fail_call() {
  return MPI_ERR_OTHER;
}

// Libraries probe for MPI with weak references, and find these wrappers even where there is none.
Word answer_no(int* flag) {
  *flag = 0;
  return MPI_SUCCESS;
}

bool asks_state(const Entry& entry) {
  const std::string_view name = entry.function.name;
  return name == "MPI_Initialized" || name == "MPI_Finalized";
}

}  // namespace

std::atomic<Activity> activity{Activity::idle};

void* find_next(const Entry& entry, Next& next) noexcept {
  check_init_was_seen(entry.function.kind == CallKind::init);
  if (void* found = next_symbol(entry.symbol)) {
    next.store(found, std::memory_order_relaxed);
    return found;
  }
  if (asks_state(entry)) return reinterpret_cast<void*>(&answer_no);
  char text[200];
  std::snprintf(text, sizeof text,
                "%s was called, but no MPI library that has it is loaded; link the MPI after "
                "mpitally, with --no-as-needed",
                entry.symbol);
  rank::tell_user(text);
  return reinterpret_cast<void*>(&fail_call);
}

Word pass(Invocation& invocation) {
  return invocation.forward();
}

}  // namespace mpitally::pmpi
