#include "cli/launch/preload.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "libcore/system/installation.hpp"

namespace mpitally::launch {

Preload Preload::of(const Program& program) {
  const std::string& folder = library_folder();
  if (folder.find(':') != folder.npos) {
    return {{}, fmt::format("nothing can be preloaded from {}, whose name has a colon", folder)};
  }
  // LD_PRELOAD is split at spaces too, but LD_LIBRARY_PATH is not.
  const bool by_name = folder.find(' ') != folder.npos;

  Preload preload;
  for (const Family family : {Family::mpich, Family::openmpi}) {
    const char* name = family == Family::mpich ? "libmpitally-mpich.so" : "libmpitally-openmpi.so";
    const std::string path = fmt::format("{}/{}", folder, name);
    if (program.family.value_or(family) != family || ::access(path.c_str(), R_OK) != 0) continue;
    prepend(preload.additions, "LD_PRELOAD", by_name ? name : path, ':');
  }
  if (preload.additions.empty()) {
    return {{},
            fmt::format("the program uses {}, for which this mpitally was built without wrappers",
                        program.family == Family::mpich ? "MPICH" : "Open MPI")};
  }
  if (by_name) preload.additions["LD_LIBRARY_PATH"] = folder;
  // Otherwise it refuses to start behind any preloaded library.
  if (program.uses_address_sanitizer)
    preload.additions["ASAN_OPTIONS"] = "verify_asan_link_order=0";
  return preload;
}

void Preload::apply(Variables& variables) const {
  for (const auto& [name, value] : additions) prepend(variables, name, value, ':');
}

}  // namespace mpitally::launch
