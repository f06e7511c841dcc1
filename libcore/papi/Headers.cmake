# Writes the presets' codes for C, and all constants for Fortran, into the folder `headers`.
set(names_file "${CMAKE_CURRENT_SOURCE_DIR}/../events/preset_names.txt")
set(constants_file "${CMAKE_CURRENT_SOURCE_DIR}/include/papi_constants.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${constants_file}")

macro(add_fortran_constant name value)
  string(APPEND preprocessed "#define ${name} (${value})\n")
  string(APPEND declared "      INTEGER ${name}\n      PARAMETER (${name} = ${value})\n")
endmacro()

file(STRINGS "${constants_file}" lines REGEX "^#define PAPIF?_")
foreach(line IN LISTS lines)
  if(line MATCHES "^#define ([A-Z0-9_]+) \\(?(-?[0-9][0-9a-fx]*)\\)?$")
    math(EXPR value "${CMAKE_MATCH_2}")
    add_fortran_constant(${CMAKE_MATCH_1} ${value})
  endif()
endforeach()
# Fortran has no literal for the most negative integer.
add_fortran_constant(PAPI_PRESET_MASK "-2147483647 - 1")

set(index 0)
file(STRINGS "${names_file}" lines REGEX "^PAPI_")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^[A-Z0-9_]+" name "${line}")
  string(APPEND presets "#define ${name} (PAPI_PRESET_MASK | ${index})\n")
  add_fortran_constant(${name} "-2147483647 + (${index} - 1)")
  math(EXPR index "${index} + 1")
endforeach()

file(CONFIGURE OUTPUT "${headers}/papiStdEventDefs.h" CONTENT [[
/* The codes of the preset events. `mpitally avail` describes them. */
#include "papi_constants.h"
@presets@]] @ONLY)
file(CONFIGURE OUTPUT "${headers}/fpapi.h" CONTENT "@preprocessed@" @ONLY)
# These declarations are valid in both fixed and free form.
file(CONFIGURE OUTPUT "${headers}/f77papi.h" CONTENT "@declared@" @ONLY)
file(CONFIGURE OUTPUT "${headers}/f90papi.h" CONTENT "@declared@" @ONLY)
