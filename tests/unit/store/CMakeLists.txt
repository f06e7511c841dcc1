mpitally_add_unit_tests(store mpitally_store HDF5::HDF5)
target_compile_definitions(test_store PRIVATE
  FILE_FORMAT_PAGE="${PROJECT_SOURCE_DIR}/docs/file-format.md")
