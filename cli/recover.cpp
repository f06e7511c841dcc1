#include <iostream>

#include "analysis/format/safe_text.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "collector/left_journals.hpp"

namespace mpitally::cli {

int recover_command(const Arguments& arguments) {
  std::string profile;
  Options options(
      "mpitally recover PROFILE",
      "Makes the HDF5 file from the journals that a killed job left, removes them, and prints\n"
      "the file's path. PROFILE is the job's output, or one of its journals. It is safe to\n"
      "repeat or interrupt this command.",
      "mpitally recover job.h5");
  options.operand("PROFILE", profile);
  if (!options.parse(arguments)) return 0;
  Progress progress("recovering " + profile);
  const Recovery recovery = recover_profile(profile);
  progress.finish();
  for (const std::string& fault : recovery.faults)
    std::cerr << "mpitally: " << analysis::printable(fault) << "; the journals are kept\n";
  if (!recovery.was_needed && recovery.faults.empty())
    std::cerr << "mpitally: the profile is already whole\n";
  std::cout << recovery.profile.string() << '\n';
  return 0;
}

}  // namespace mpitally::cli
