add_subdirectory(store)
add_subdirectory(symbols)
add_subdirectory(unwinding)
add_subdirectory(sampling)
add_subdirectory(cpython)

mpitally_add_part(collector FOLDERS assembly inspection journal network node recovery root segment
                  sensors tracing
                  USES mpitally_link mpitally_cpython mpitally_sampling mpitally_summaries fmt::fmt)
target_link_libraries(mpitally_collector PRIVATE Boost::headers PkgConfig::HWLOC PkgConfig::NETTLE
                      ZLIB::ZLIB)

add_executable(make-blank-profile programs/make_blank_profile.cpp)
target_link_libraries(make-blank-profile PRIVATE mpitally_store)
add_custom_command(OUTPUT blank_profile.cpp BYPRODUCTS blank_profile.h5 DEPENDS make-blank-profile
                   COMMAND make-blank-profile blank_profile.h5 blank_profile.cpp)
add_library(mpitally_blank_profile STATIC blank_profile.cpp)
target_link_libraries(mpitally_blank_profile PRIVATE mpitally_options)
target_link_libraries(mpitally_collector PRIVATE mpitally_blank_profile)

foreach(program collector detach)
  add_executable(mpitally-${program} programs/${program}.cpp)
  set_target_properties(mpitally-${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${MPITALLY_PRIVATE_DIR}")
  install(TARGETS mpitally-${program} RUNTIME DESTINATION ${MPITALLY_PRIVATE_DIR})
endforeach()
target_link_libraries(mpitally-collector PRIVATE mpitally_collector)
set_target_properties(mpitally-collector PROPERTIES TAKES_HDF5_ARCHIVE ON)
target_link_options(mpitally-collector PRIVATE LINKER:--as-needed)
target_link_libraries(mpitally-detach PRIVATE mpitally_options)
target_link_options(mpitally-detach PRIVATE LINKER:--as-needed)
