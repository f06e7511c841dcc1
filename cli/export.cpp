#include "analysis/exporters/exporters.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "collector/open_profile.hpp"

namespace mpitally::cli {

int export_command(const Arguments& arguments) {
  std::string path;
  std::string format = "csv";
  std::string output;
  analysis::ExportOptions chosen;
  Options options("mpitally export PROFILE [--format NAME] [--table NAME] [-o FILE]",
                  "Writes a profile's data for other tools, with every rank and at full precision.",
                  "mpitally export job.h5 --format csv --table regions -o regions.csv");
  options.operand("PROFILE", path)
      .choice("format", analysis::export_formats(), format, "the form of the data")
      .choice("table", analysis::csv_tables(), chosen.table, "the table, for CSV")
      .value("output,o", "FILE", output, "write to FILE, not to standard output");
  if (!options.parse(arguments)) return 0;
  chosen.terminal = is_terminal(output);

  const Profile profile = open_profile(path);
  write_output(output,
               [&](std::ostream& out) { analysis::export_profile(profile, format, chosen, out); });
  return 0;
}

}  // namespace mpitally::cli
