#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace mpitally {

// Executable memory of a process.
struct CodeMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::uint64_t inode = 0;  // 0 if it is not from a file
  std::string path;
};

// Empty if the process has ended.
std::vector<CodeMapping> read_code_mappings(pid_t pid);

// A path from the kernel, without the mark that it adds once the file is unlinked.
std::string without_deleted_mark(std::string path);

}  // namespace mpitally
