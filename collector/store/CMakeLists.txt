find_package(ZLIB QUIET)
mpitally_require(ZLIB_FOUND zlib zlib1g-dev)

mpitally_add_part(store FOLDERS .)
target_link_libraries(mpitally_store PRIVATE HDF5::HDF5 ZLIB::ZLIB)
