#include "pmpi/library.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>

#include "libcore/rank/lifecycle.hpp"
#include "libcore/system/watcher_notice.hpp"
#include "pmpi/symbols.hpp"

namespace mpitally::pmpi {
namespace {

struct Family {
  const char* title;
  const char* package;
  const char* mark;      // a symbol that only its library has
  const char* wrappers;  // and one that only our library for it has
};

constexpr Family open_mpi{"Open MPI", "mpitally-openmpi", "ompi_mpi_comm_world",
                          "mpitally_wraps_openmpi"};
constexpr Family mpich{"MPICH", "mpitally-mpich", "MPIR_Dup_fn", "mpitally_wraps_mpich"};

Word address_of(const char* name) {
  return to_word(bound_symbol(name));
}

#ifdef OPEN_MPI

MPITALLY_WRAPPER void mpitally_wraps_openmpi() {}
constexpr const Family& our_family = open_mpi;
constexpr const Family& other_family = mpich;

#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) static_cast<type>(bound_symbol(#variable))

FortranSentinels find_sentinels() {
  const auto both = [](const char* name) {
    return FortranSentinels::Pair{address_of(name), address_of(name)};
  };
  return {both("mpi_fortran_in_place_"), both("mpi_fortran_status_ignore_"),
          both("mpi_fortran_statuses_ignore_")};
}

#else

MPITALLY_WRAPPER void mpitally_wraps_mpich() {}
constexpr const Family& our_family = mpich;
constexpr const Family& other_family = open_mpi;

Word value_of(const char* name) {
  const auto* variable = static_cast<const Word*>(bound_symbol(name));
  return variable == nullptr ? 0 : *variable;
}

FortranSentinels find_sentinels() {
  // MPICH notes the addresses of its common blocks during the first call through mpif.h.
  if (value_of("MPI_F_STATUS_IGNORE") == 0) {
    if (void* note = bound_symbol("mpirinitf_")) reinterpret_cast<void (*)()>(note)();
  }
  return {{value_of("MPIR_F_MPI_IN_PLACE"), address_of("MPIR_F08_MPI_IN_PLACE")},
          {value_of("MPI_F_STATUS_IGNORE"), address_of("MPIR_F08_MPI_STATUS_IGNORE_OBJ")},
          {value_of("MPI_F_STATUSES_IGNORE"), address_of("MPIR_F08_MPI_STATUSES_IGNORE_OBJ")}};
}

#endif

bool is_loaded(const Family& family) {
  return same_module(next_symbol(family.mark), next_symbol("PMPI_Init"));
}

void decline() {
  const bool known = is_loaded(other_family);
  // Where the family could not be told beforehand, both libraries are preloaded.
  if (known && ::dlsym(RTLD_DEFAULT, other_family.wrappers) != nullptr) return;
  char reason[200];
  if (known) {
    std::snprintf(reason, sizeof reason, "the program uses %s, but lib%s is for %s; use lib%s",
                  other_family.title, our_family.package, our_family.title, other_family.package);
  } else {
    std::snprintf(reason, sizeof reason, "the program's MPI is neither Open MPI nor MPICH");
  }
  rank::run_unprofiled(reason);
}

bool load_functions() {
  bool complete = true;
#define MPITALLY_LOAD(name)                                                     \
  mpi.name = reinterpret_cast<decltype(mpi.name)>(bound_symbol("PMPI_" #name)); \
  complete = complete && mpi.name != nullptr;
  MPITALLY_MPI_FUNCTIONS(MPITALLY_LOAD)
  MPITALLY_MPI_CONVERTERS(MPITALLY_LOAD)
#undef MPITALLY_LOAD
  return complete;
}

// A wrapper of MPI_Init has been called, or the user has been told that none was.
constinit std::atomic<bool> init_accounted_for{false};

// Behind the MPI in the search order, no wrapper is ever called, so only this can say why.
[[gnu::constructor]] void check_link_order() {
  if (same_module(::dlsym(RTLD_DEFAULT, "MPI_Init"), ::dlsym(RTLD_DEFAULT, "PMPI_Init"))) {
    init_accounted_for = true;
    rank::tell_user("MPI calls are not recorded: the MPI library is linked before mpitally's");
  }
  ::dlerror();
}

// Nor is one called behind a tool that passes no call on.
[[gnu::destructor]] void check_init_at_exit() {
  check_init_was_seen(false);
}

}  // namespace

Library mpi;

void check_init_was_seen(bool is_init) noexcept {
  if (is_init) init_accounted_for = true;
  if (init_accounted_for) return;
  auto* ask = reinterpret_cast<int (*)(int*)>(::dlsym(RTLD_DEFAULT, "PMPI_Initialized"));
  const bool is_ours = ask != nullptr && ::dlsym(RTLD_DEFAULT, our_family.mark) != nullptr;
  ::dlerror();
  int initialised = 0;
  if (!is_ours || ask(&initialised) != MPI_SUCCESS || initialised == 0) return;
  if (init_accounted_for.exchange(true)) return;
  notify(own_watcher(), Notice::reached_mpi);
  rank::tell_user_if_enabled(
      "MPI calls are not recorded: MPI_Init did not reach mpitally; if another tool wraps it, load "
      "mpitally first");
}

bool load_library() noexcept {
  if (!is_loaded(our_family)) {
    decline();
    return false;
  }
  if (!load_functions()) {
    rank::run_unprofiled("the program's MPI is older than MPI 3");
    return false;
  }
  mpi.comm_world = MPI_COMM_WORLD;
  mpi.comm_self = MPI_COMM_SELF;
  mpi.comm_null = MPI_COMM_NULL;
  mpi.request_null = MPI_REQUEST_NULL;
  mpi.no_op = MPI_NO_OP;
#ifdef OPEN_MPI
  mpi.request_done = static_cast<MPI_Request>(bound_symbol("ompi_request_empty"));
#endif
  return true;
}

const FortranSentinels& fortran_sentinels() noexcept {
  static const FortranSentinels sentinels = find_sentinels();
  return sentinels;
}

}  // namespace mpitally::pmpi
