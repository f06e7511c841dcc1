#include "cli/launch_options.hpp"

#include <cstdlib>

namespace mpitally::cli {

std::optional<launch::Launch> parse_launch(Options& options, const Arguments& arguments) {
  launch::Launch launch;
  std::string output;
  std::string events;
  options
      .value("output,o", "FILE", output,
             "the file to write, or a folder for it (default: MPITALLY_OUTPUT, or else a new name "
             "in the working folder)")
      .value("events,e", "EVENTS", events,
             "the events to count, such as ipc,page-faults; 'mpitally avail' lists them (default: "
             "MPITALLY_EVENTS, or else instructions and cycles if the CPU can count them)")
      .command(launch.words);
  if (!options.parse(arguments)) return std::nullopt;
  if (launch.words.empty()) throw UsageError("the command to run is missing");
  if (!output.empty()) ::setenv("MPITALLY_OUTPUT", output.c_str(), 1);
  if (!events.empty()) ::setenv("MPITALLY_EVENTS", events.c_str(), 1);
  launch::make_paths_absolute();
  launch.variables = launch::own_variables();
  return launch;
}

}  // namespace mpitally::cli
