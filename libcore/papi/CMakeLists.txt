set(headers "${CMAKE_CURRENT_BINARY_DIR}/include")
include(Headers.cmake)

mpitally_sources(sources .)
add_library(mpitally_papi SHARED ${sources})
target_link_libraries(mpitally_papi PUBLIC mpitally_core PRIVATE mpitally_events)
target_include_directories(mpitally_papi PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${headers}>"
  $<INSTALL_INTERFACE:include/mpitally/papi>)
# GCC takes a definition within a namespace for another declaration than papi.h's, and would hide
# it. exports.map alone decides what is seen.
set_target_properties(mpitally_papi PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(mpitally_papi PRIVATE -fno-semantic-interposition)
target_link_options(mpitally_papi PRIVATE LINKER:-Bsymbolic-functions)
mpitally_publish(mpitally_papi NAME papi FILE mpitally-papi
                 EXPORTS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
mpitally_pkg_config(mpitally-papi DESCRIPTION "PAPI's interface, implemented by mpitally"
                    CFLAGS "-I\${includedir}/mpitally/papi" LIBS "-lmpitally-papi -lmpitally")
# In a folder of their own, so that they hide no real PAPI's headers.
install(DIRECTORY include/ "${headers}/" DESTINATION include/mpitally/papi)
