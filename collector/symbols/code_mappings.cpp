#include "collector/symbols/code_mappings.hpp"

#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <string_view>

namespace mpitally {

std::string without_deleted_mark(std::string path) {
  constexpr std::string_view mark = " (deleted)";
  if (path.ends_with(mark)) path.resize(path.size() - mark.size());
  return path;
}

std::vector<CodeMapping> read_code_mappings(pid_t pid) {
  std::vector<CodeMapping> mappings;
  std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t permissions = line.find(' ') + 1;
    if (permissions + 2 >= line.size() || line[permissions + 2] != 'x') continue;
    CodeMapping mapping;
    int path_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64 " %n",
                    &mapping.start, &mapping.end, &mapping.file_offset, &mapping.inode,
                    &path_at) != 4) {
      continue;
    }
    mapping.path = without_deleted_mark(line.substr(static_cast<std::size_t>(path_at)));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

}  // namespace mpitally
