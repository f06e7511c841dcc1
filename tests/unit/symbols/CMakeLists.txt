mpitally_add_unit_tests(symbols mpitally_symbols)
target_compile_definitions(test_symbols PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
