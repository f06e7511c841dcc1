#include <fmt/format.h>

#include <algorithm>

#include "analysis/format/names.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/text/text_report.hpp"

namespace mpitally::analysis {
namespace {

Cells file_cells(const Report& report, const FileLine& line) {
  const FileSummaryRow& totals = line.totals;
  const auto calls = [](std::int64_t count) { return format_count(static_cast<double>(count)); };
  const auto bytes = [](std::int64_t count) { return format_bytes(static_cast<double>(count)); };
  std::string name(within_folder(report.job.working_folder, totals.file));
  if (name.find('*') != name.npos && totals.files > 1)
    name += fmt::format(" ({})", counted(totals.files, "file"));
  return {std::move(name),
          totals.layer,
          format_seconds(totals.most_seconds),
          bytes(totals.bytes_written),
          calls(totals.writes),
          bytes(totals.bytes_read),
          calls(totals.reads),
          calls(totals.opens),
          line.place};
}

}  // namespace

void write_files_section(const Report& report, Page& page) {
  if (!report.io || !page.style().allowance.extras) return;
  const FileReport& io = *report.io;
  const bool detailed = page.style().detailed;
  const std::size_t most = !detailed ? 3 : report.options.top > 0 ? report.options.top : 20;
  std::vector<Cells> rows;
  for (const FileLine& line : io.lines) {
    if (rows.size() == most) break;
    if (!detailed && line.totals.most_seconds < 0.01 * report.job.seconds) break;
    rows.push_back(file_cells(report, line));
  }
  const std::size_t omitted = io.omitted + io.lines.size() - rows.size();
  if (!rows.empty()) {
    page.table({{"File", Column::path},
                {"layer", Column::text},
                {"max time"},
                {"written"},
                {"writes"},
                {"read"},
                {"reads"},
                {"opens"},
                {"from", Column::text}},
               std::move(rows));
    if (detailed) page.omitted(omitted, "file");
  }
  // Starting an MPI reads a megabyte or so unseen, and 10 MB/s of the rest begins to take time.
  const double unseen = io.process_bytes - io.file_bytes - io.other_bytes;
  const bool matters =
      io.coverage() < 0.8 && unseen > 1e7 * report.job.ranks * std::max(report.job.seconds, 1.0);
  if (io.coverage() >= 0 && (detailed || matters)) {
    page.paragraph(
        fmt::format("By the kernel's count, the ranks read and wrote {}, which includes MPI's own "
                    "start. The I/O probe saw {} of that, with {} on files.",
                    format_bytes(io.process_bytes), format_percent(io.coverage()),
                    format_bytes(io.file_bytes)),
        Tone::faint);
  }
}

}  // namespace mpitally::analysis
