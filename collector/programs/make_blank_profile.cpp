// make-blank-profile SCRATCH SOURCE: writes the C++ file that defines `blank_profile`. Most jobs
// leave half of the tables empty, and HDF5 takes as long to make those as the others.
#include <fstream>
#include <iostream>

#include "collector/store/hdf5_profile.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  {
    mpitally::ProfileWriter writer(argv[1]);
    for (const mpitally::Profile empty; const mpitally::AnyTable* table : empty.tables())
      writer.draft(*table);
    writer.end_draft();
  }
  std::ifstream file(argv[1]);
  std::ofstream source(argv[2]);
  source << "#include \"collector/root/blank_profile.hpp\"\n"
         << "using namespace std::literals;\n"
         << "constexpr std::string_view mpitally::blank_profile = \"" << std::oct;
  for (char byte = 0; file.get(byte);) source << '\\' << (byte & 0xff);
  source << "\"sv;\n" << std::flush;
  return file.eof() && source ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
