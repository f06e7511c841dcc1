// What `diff` and `scale` share: reading runs, and giving the result in the chosen form.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "analysis/compare/render.hpp"
#include "analysis/html/html.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"

namespace mpitally::cli {

std::vector<analysis::Run> read_runs(const std::vector<std::string>& paths, Progress& progress);

class ComparisonOutput {
 public:
  void add_options(Options& options);

  // For a Difference or a Scaling.
  void write(const auto& result) const {
    warn(result.warnings);
    const std::string text = format_ == "text"   ? analysis::render_text(result, text_style(file_))
                             : format_ == "json" ? analysis::render_json(result)
                                                 : analysis::render_html(result);
    write_output(file_, [&](std::ostream& out) { out << text; });
  }

 private:
  static void warn(const std::vector<std::string>& warnings);

  std::string format_ = "text";
  std::string file_;
};

}  // namespace mpitally::cli
