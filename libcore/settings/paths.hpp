// Paths as people give them in variables.
#pragma once

#include <string>
#include <string_view>

namespace mpitally {

// Without surrounding white space and a pair of quotes, which files of variables leave in, and with
// a "~/" that no shell expanded made the home folder.
std::string meant_path(std::string_view text);

// The working folder when this code was loaded, before the program could change it. Empty if it had
// been deleted.
std::string starting_folder();

// A relative path means what it did where the user started the program.
std::string from_starting_folder(const std::string& path);

}  // namespace mpitally
