#pragma once

#include <string>

namespace mpitally {

// The lib folder of the installed or built tree that the running code belongs to. Its subfolder
// mpitally holds the programs and modules that users never call.
const std::string& library_folder();

}  // namespace mpitally
