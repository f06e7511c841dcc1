#include "cli/launch_options.hpp"

namespace mpitally::cli {

std::optional<launch::Launch> parse_launch(Options& options, const Arguments& arguments) {
  launch::Launch launch{{}, launch::own_variables()};
  std::string output;
  std::string events;
  options.value("output,o", "FILE", output, "the profile, or a folder for it (MPITALLY_OUTPUT)")
      .value("events,e", "EVENTS", events, "the events to count (MPITALLY_EVENTS)")
      .command(launch.words);
  if (!options.parse(arguments)) return std::nullopt;
  if (launch.words.empty()) throw UsageError("the command to run is missing");
  if (!output.empty()) launch.variables["MPITALLY_OUTPUT"] = output;
  if (!events.empty()) launch.variables["MPITALLY_EVENTS"] = events;
  return launch;
}

}  // namespace mpitally::cli
