include(CMakePackageConfigHelpers)

install(EXPORT mpitally NAMESPACE mpitally:: FILE mpitally-config.cmake
        DESTINATION lib/cmake/mpitally)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/mpitally-config-version.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/mpitally-config-version.cmake"
        DESTINATION lib/cmake/mpitally)
