#pragma once

#include <string>
#include <string_view>

namespace mpitally {

// A linker's symbol as its author would write it: `solver::step`, for C++ and for a procedure of a
// Fortran module alike. Parameters, return types and the suffixes of a compiler's copies
// (`.constprop.0`, `._omp_fn.1`) are dropped, so that all code of one function has one name.
// Only if `fortran` is a trailing underscore taken to be the compiler's.
std::string readable_name(std::string_view symbol, bool fortran);

// The name of a Fortran main program whose own name is not known.
inline constexpr std::string_view fortran_main_program = "(main program)";

}  // namespace mpitally
