mpitally_sources(sources .)
add_executable(mpitally_cli ${sources})
set_target_properties(mpitally_cli PROPERTIES OUTPUT_NAME mpitally)
target_link_libraries(mpitally_cli PRIVATE
  mpitally_base
  mpitally_events
  Boost::program_options
  fmt::fmt)
install(TARGETS mpitally_cli RUNTIME DESTINATION bin)
