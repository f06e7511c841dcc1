mpitally_add_part(launch FOLDERS launch USES mpitally_collector fmt::fmt PkgConfig::LIBELF)
mpitally_add_part(counters FOLDERS counters USES mpitally_events mpitally_launch mpitally_analysis)

mpitally_sources(sources .)
add_executable(mpitally_cli ${sources})
set_target_properties(mpitally_cli PROPERTIES OUTPUT_NAME mpitally)
target_link_libraries(mpitally_cli PRIVATE
  mpitally_base
  mpitally_analysis
  mpitally_collector
  mpitally_counters
  mpitally_launch
  Boost::program_options
  fmt::fmt)
install(TARGETS mpitally_cli RUNTIME DESTINATION bin)

# In a folder of its own, so that it hides a real papi_avail only from those who put it on their PATH.
file(CREATE_LINK ../../../bin/mpitally "${CMAKE_CURRENT_BINARY_DIR}/papi_avail" SYMBOLIC)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/papi_avail" DESTINATION "${MPITALLY_PRIVATE_DIR}/papi-bin")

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
