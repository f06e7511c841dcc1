add_subdirectory(store)
add_subdirectory(symbols)
add_subdirectory(sampling)

mpitally_add_part(collector FOLDERS . assembly journal link node root
                  USES mpitally_link mpitally_sampling mpitally_store fmt::fmt)
target_link_libraries(mpitally_collector PRIVATE Boost::headers ZLIB::ZLIB)

foreach(program collector detach)
  add_executable(mpitally-${program} programs/${program}.cpp)
  set_target_properties(mpitally-${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${MPITALLY_PRIVATE_DIR}")
  install(TARGETS mpitally-${program} RUNTIME DESTINATION ${MPITALLY_PRIVATE_DIR})
endforeach()
target_link_libraries(mpitally-collector PRIVATE mpitally_collector)
target_link_libraries(mpitally-detach PRIVATE mpitally_options)
target_link_options(mpitally-detach PRIVATE LINKER:--as-needed)
