#include "libcore/events/native_tables.hpp"

#include <dlfcn.h>

#include "libcore/system/installation.hpp"

namespace mpitally::events {
namespace {

Result<const NativeTables*> load_native_tables() {
  const std::string path = library_folder() + "/mpitally/native-events.so";
  void* const module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module != nullptr ? ::dlsym(module, "mpitally_native_tables") : nullptr;
  if (entry == nullptr) {
    const char* const fault = ::dlerror();
    return Refusal{Cause::system,
                   "libpfm4 cannot be loaded: " + (fault != nullptr ? std::string(fault) : path)};
  }
  return reinterpret_cast<const NativeTables* (*)()>(entry)();
}

}  // namespace

Result<const NativeTables*> native_tables() {
  // Never destroyed: it is needed after static destructors have run.
  static const auto* const tables = new Result<const NativeTables*>(load_native_tables());
  return *tables;
}

}  // namespace mpitally::events
