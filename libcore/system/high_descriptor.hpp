#pragma once

#include <sys/select.h>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

// The most that we make a program's table of descriptors hold. Old programs give `select` their
// limit with a set of this size, and survive because the kernel stops at the end of that table.
inline constexpr unsigned programs_descriptors = FD_SETSIZE;

// A program may close descriptors that it did not open, as closefrom does, and its next files then
// get the lowest free numbers. So those that we keep in a program are renumbered to where its files
// seldom reach: the top quarter of its limit, or from 768 on. False, with the descriptor as it was,
// if there is no room there.
bool renumber_high(FileDescriptor& descriptor) noexcept;

// Makes room in the kernel's table for so many descriptors, a power of two; it lasts across exec.
// Once a process has a second thread, each growth of that table blocks it for 10 to 20 ms.
void grow_descriptor_table(unsigned numbers) noexcept;

}  // namespace mpitally
