#pragma once

#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

// A program may close descriptors that it did not open, as closefrom does, and its next files then
// get the lowest free numbers. So those that we keep in a program are renumbered to where its files
// do not reach: the top quarter of its limit, or from 12,288 on. False, with the descriptor as it
// was, if there is no room there.
bool renumber_high(FileDescriptor& descriptor) noexcept;

// Makes the kernel's table of descriptors large enough for those numbers; it stays so across exec.
// Once a process has a second thread, each growth of that table blocks it for 10 to 20 ms.
void grow_descriptor_table() noexcept;

}  // namespace mpitally
