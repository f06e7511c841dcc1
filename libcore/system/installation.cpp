#include "libcore/system/installation.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

namespace mpitally {
namespace {

std::string own_file() {
  Dl_info info{};
  link_map* module = nullptr;
  const bool in_library = ::dladdr1(reinterpret_cast<void*>(&own_file), &info,
                                    reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0 &&
                          module != nullptr && module->l_name[0] != '\0';
  // The loader resolved a library's folder when it loaded it, so this survives a later chdir.
  std::array<char, PATH_MAX> origin{};
  std::string name = "/proc/self/exe";
  if (in_library) {
    name = module->l_name;
    if (name[0] != '/' && ::dlinfo(module, RTLD_DI_ORIGIN, origin.data()) == 0) {
      name = std::string(origin.data()) + '/' + name.substr(name.rfind('/') + 1);
    }
  }
  std::array<char, PATH_MAX> resolved{};
  return ::realpath(name.c_str(), resolved.data()) != nullptr ? resolved.data() : name;
}

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

std::string find_library_folder() {
  const std::string file = own_file();
  std::string folder = parent_of(file);
  // Where `lib` is a link, its folder has some other name.
  const bool is_private_program = file.starts_with(folder + "/mpitally-");
  if (folder.ends_with(is_private_program ? "/mpitally" : "/lib/mpitally"))
    return parent_of(folder);
  if (folder.ends_with("/bin")) return parent_of(folder) + "/lib";
  return folder;
}

}  // namespace

const std::string& library_folder() {
  // Never destroyed: it is needed after static destructors have run.
  static const std::string* const folder = new std::string(find_library_folder());
  return *folder;
}

// Later on, asking the loader could wait for a plugin's constructor that is waiting for us.
[[gnu::constructor]] static void find_library_folder_early() {
  const int error = errno;
  library_folder();
  errno = error;
}

}  // namespace mpitally
