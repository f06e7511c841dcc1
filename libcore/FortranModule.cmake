# mpitally.mod, if there is a Fortran compiler. The module has no code, so there is nothing to link.
find_program(MPITALLY_FORTRAN NAMES ${CMAKE_Fortran_COMPILER} $ENV{FC} gfortran ifx flang-new
             DOC "The compiler for the Fortran module")
if(MPITALLY_FORTRAN)
  set(folder "${PROJECT_BINARY_DIR}/include")
  set(source "${CMAKE_CURRENT_LIST_DIR}/include/mpitally/mpitally.f90")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${folder}/mpitally.mod"
    COMMAND "${MPITALLY_FORTRAN}" -c "${source}" -o "${CMAKE_CURRENT_BINARY_DIR}/module.o"
    COMMAND "${CMAKE_COMMAND}" -E touch mpitally.mod
    DEPENDS "${source}" WORKING_DIRECTORY "${folder}" VERBATIM)
  add_custom_target(mpitally_fortran_module ALL DEPENDS "${folder}/mpitally.mod")
  add_dependencies(mpitally_core mpitally_fortran_module)
  target_include_directories(mpitally_core INTERFACE "$<BUILD_INTERFACE:${folder}>")
  install(FILES "${folder}/mpitally.mod" DESTINATION include)
else()
  message(STATUS "No Fortran compiler: the module mpitally is installed only as source")
endif()
