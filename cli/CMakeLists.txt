mpitally_sources(sources .)
add_executable(mpitally_cli ${sources})
set_target_properties(mpitally_cli PROPERTIES OUTPUT_NAME mpitally TAKES_HDF5_ARCHIVE ON)
target_link_options(mpitally_cli PRIVATE LINKER:--as-needed)
target_link_libraries(mpitally_cli PRIVATE
  mpitally_base
  mpitally_analysis
  mpitally_collector
  mpitally_counters
  mpitally_launch
  mpitally_papi_tools
  mpitally_spool
  Boost::program_options
  fmt::fmt)
install(TARGETS mpitally_cli RUNTIME DESTINATION bin)

# In folders of their own, so that they hide PAPI's utilities only from those who put them on PATH.
mpitally_install_link(${MPITALLY_PRIVATE_DIR}/papi-bin/papi_avail ../../../bin/mpitally)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS papi_tools.def)
file(STRINGS papi_tools.def tools REGEX "^MPITALLY_PAPI_TOOL")
list(TRANSFORM tools REPLACE ".*\\((.*)\\)" "\\1")
foreach(tool IN LISTS tools ITEMS avail)
  mpitally_install_link(papi/bin/papi_${tool} ../../bin/mpitally)
endforeach()

# The manual pages and the completion are made by asking the command, which must run here.
if(NOT CMAKE_CROSSCOMPILING)
  set(share "${CMAKE_CURRENT_BINARY_DIR}/share")
  set(packaging "${PROJECT_SOURCE_DIR}/packaging")
  add_custom_command(OUTPUT "${share}/man/man1/mpitally.1"
    COMMAND Python3::Interpreter "${packaging}/manual.py" $<TARGET_FILE:mpitally_cli> "${share}"
    DEPENDS mpitally_cli "${packaging}/manual.py" "${packaging}/completion.bash.in" VERBATIM)
  add_custom_target(mpitally_manual ALL DEPENDS "${share}/man/man1/mpitally.1")
  install(DIRECTORY "${share}" DESTINATION .)
endif()
