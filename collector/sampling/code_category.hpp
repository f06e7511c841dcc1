#pragma once

#include <string_view>

#include "collector/store/sample_rows.hpp"

namespace mpitally::sampling {

// By the file's name; `application` unless it is a well-known library.
CodeCategory category_of_module(std::string_view path);

// For a function in the application's own files, into which such libraries may be linked.
CodeCategory category_of_function(std::string_view name);

}  // namespace mpitally::sampling
