add_executable(root_scale root_scale.cpp "${PROJECT_SOURCE_DIR}/pmpi/collective_sampler.cpp")
target_link_libraries(root_scale PRIVATE mpitally_collector)

add_executable(node_scale node_scale.cpp)
target_link_libraries(node_scale PRIVATE mpitally_options mpitally::core)
