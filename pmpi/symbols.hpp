// Finding the MPI that the program has loaded. Nothing here loads a library.
#pragma once

namespace mpitally::pmpi {

// The definition that the program would use but for this library, or null.
void* next_symbol(const char* name) noexcept;

// The definition that the MPI itself uses, or null. For variables this may be the program's copy.
void* bound_symbol(const char* name) noexcept;

// Whether two addresses lie in one program or library.
bool same_module(const void* first, const void* second) noexcept;

}  // namespace mpitally::pmpi
