#include "analysis/exporters/exporters.hpp"
#include "analysis/exporters/papi_json.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "collector/open_profile.hpp"

namespace mpitally::cli {

int export_command(const Arguments& arguments) {
  std::string path;
  std::string format = "csv";
  std::string table;
  std::string output;
  std::vector<std::string> formats = analysis::export_formats();
  formats.emplace_back("papi-json");  // a folder, where the others are streams
  Options options(
      "mpitally export PROFILE [--format NAME] [--table NAME] [-o FILE]",
      "Writes a profile's data for other tools, with every rank and at full precision.\n"
      "For papi-json, -o names a new folder (default: papi_hl_output).",
      "mpitally export job.h5 --format csv --table regions -o regions.csv");
  options.operand("PROFILE", path)
      .choice("format", formats, format, "the form of the data")
      .choice("table", analysis::csv_tables(), table, "the table for CSV, by default the first")
      .value("output,o", "FILE", output, "write to FILE, not to standard output");
  if (!options.parse(arguments)) return 0;
  if (!table.empty() && format != "csv") throw UsageError("--table goes only with --format csv");
  if (format == "papi-json" && output == "-") throw UsageError("papi-json needs a folder, not -");
  if (format == "papi-json" && output.empty()) output = "papi_hl_output";
  analysis::ExportOptions chosen{.terminal = is_terminal(output)};
  if (!table.empty()) chosen.table = table;

  Progress progress("reading " + path);
  const Profile profile = open_profile(path);
  progress.writing(output);
  if (format == "papi-json") {
    analysis::export_papi_json(profile, output);
    return 0;
  }
  write_output(output,
               [&](std::ostream& out) { analysis::export_profile(profile, format, chosen, out); });
  return 0;
}

}  // namespace mpitally::cli
