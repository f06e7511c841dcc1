#include "probes/cuda/cupti.hpp"

#include <dlfcn.h>

#include <array>

namespace mpitally::cuda {
namespace {

// Two copies would fight over the driver, so one that the program has loaded comes first.
void* open_cupti(const std::string& path) {
  constexpr std::array names{"libcupti.so.13", "libcupti.so.12"};
  for (const char* name : names) {
    if (void* library = ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return library;
  }
  if (!path.empty()) return ::dlopen(path.c_str(), RTLD_LAZY);
  void* library = ::dlopen(names[0], RTLD_LAZY);
  return library != nullptr ? library : ::dlopen(names[1], RTLD_LAZY);
}

template <class Function>
bool find_in(void* library, Function*& function, const char* name) {
  function = library != nullptr ? reinterpret_cast<Function*>(::dlsym(library, name)) : nullptr;
  if (function == nullptr) ::dlerror();
  return function != nullptr;
}

}  // namespace

bool load_driver(Cupti& cupti) {
  void* const library = ::dlopen("libcuda.so.1", RTLD_LAZY);
  int (*get_version)(int*) = nullptr;
  int version = 0;
  // The toolkit's stub for the linker has every function, and each fails.
  return find_in(library, get_version, "cuDriverGetVersion") && get_version(&version) == 0 &&
         find_in(library, cupti.device_model, "cuDeviceGetName") &&
         find_in(library, cupti.device_uuid, "cuDeviceGetUuid_v2");
}

bool load_cupti(const std::string& path, Cupti& cupti) {
  // Before CUDA 13, the versions were simply counted.
  constexpr std::uint32_t first_of_12 = 19;
  constexpr std::uint32_t first_of_14 = 140000;
  void* const library = open_cupti(path);
  std::uint32_t version = 0;
  return find_in(library, cupti.version, "cuptiGetVersion") && cupti.version(&version) == 0 &&
         version >= first_of_12 && version < first_of_14 &&
         find_in(library, cupti.subscribe, "cuptiSubscribe") &&
         find_in(library, cupti.unsubscribe, "cuptiUnsubscribe") &&
         find_in(library, cupti.name_function, "cuptiGetCallbackName") &&
         find_in(library, cupti.watch, "cuptiEnableCallback") &&
         find_in(library, cupti.set_buffers, "cuptiActivityRegisterCallbacks") &&
         find_in(library, cupti.enable, "cuptiActivityEnable") &&
         find_in(library, cupti.disable, "cuptiActivityDisable") &&
         find_in(library, cupti.flush, "cuptiActivityFlushAll") &&
         find_in(library, cupti.next_record, "cuptiActivityGetNextRecord") &&
         find_in(library, cupti.take_dropped, "cuptiActivityGetNumDroppedRecords");
}

}  // namespace mpitally::cuda
