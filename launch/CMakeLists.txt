mpitally_add_part(launch FOLDERS . USES mpitally_link fmt::fmt PkgConfig::LIBELF)

add_executable(mpitally-agent programs/agent.cpp)
target_link_libraries(mpitally-agent PRIVATE mpitally_launch)
target_link_options(mpitally-agent PRIVATE LINKER:--as-needed)
set_target_properties(mpitally-agent PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${MPITALLY_PRIVATE_DIR}")
install(TARGETS mpitally-agent RUNTIME DESTINATION ${MPITALLY_PRIVATE_DIR})
