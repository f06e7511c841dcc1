#include "pmpi/symbols.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <climits>
#include <cstdio>

namespace mpitally::pmpi {
namespace {

struct ModuleSearch {
  int skipped;
  char path[PATH_MAX];
};

// Only copies the name out: dlopen must not be called while the loader's list is locked.
bool find_module(ModuleSearch& search) {
  const auto visit = [](dl_phdr_info* module, std::size_t, void* data) {
    auto& wanted = *static_cast<ModuleSearch*>(data);
    if (wanted.skipped-- > 0) return 0;
    std::snprintf(wanted.path, sizeof wanted.path, "%s", module->dlpi_name);
    return 1;
  };
  return ::dl_iterate_phdr(visit, &search) != 0;
}

// An MPI that came in with RTLD_LOCAL, as under Python, is visible only through a handle. Modules
// up to this one are passed over, since they may be tools that forward to it.
void* local_symbol(const char* name) {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&local_symbol), &self) == 0) return nullptr;
  bool past_self = false;
  for (int index = 0;; ++index) {
    ModuleSearch search{index, {}};
    if (!find_module(search)) return nullptr;
    void* handle = ::dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    link_map* module = nullptr;
    ::dlinfo(handle, RTLD_DI_LINKMAP, &module);
    const bool is_self = same_module(module->l_ld, self.dli_fbase);
    void* symbol = past_self ? ::dlsym(handle, name) : nullptr;
    // The handle is kept, so that the symbol stays valid.
    if (symbol != nullptr && !same_module(symbol, self.dli_fbase)) return symbol;
    ::dlclose(handle);
    past_self = past_self || is_self;
  }
}

void* find_symbol(void* scope, const char* name) {
  const int saved = errno;
  void* symbol = ::dlsym(scope, name);
  if (symbol == nullptr) {
    symbol = local_symbol(name);
    ::dlerror();
  }
  errno = saved;
  return symbol;
}

}  // namespace

void* next_symbol(const char* name) noexcept {
  return find_symbol(RTLD_NEXT, name);
}

void* bound_symbol(const char* name) noexcept {
  return find_symbol(RTLD_DEFAULT, name);
}

bool same_module(const void* first, const void* second) noexcept {
  Dl_info one{};
  Dl_info other{};
  return ::dladdr(first, &one) != 0 && ::dladdr(second, &other) != 0 &&
         one.dli_fbase == other.dli_fbase;
}

}  // namespace mpitally::pmpi
