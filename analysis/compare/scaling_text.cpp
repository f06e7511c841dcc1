#include <fmt/format.h>

#include <cmath>

#include "analysis/compare/render.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

constexpr std::size_t most_lagging = 12;

void write_steps(const Scaling& scaling, Page& page) {
  constexpr double bar_width = 20;
  std::vector<Cells> rows;
  for (const ScalingStep& step : scaling.steps) {
    const auto bar =
        static_cast<std::size_t>(std::lround(bar_width * std::fmin(step.efficiency, 1)));
    rows.push_back({std::to_string(step.ranks), std::to_string(step.runs),
                    format_seconds(step.seconds), format_ratio(step.speedup),
                    format_ratio(step.load_balance), format_ratio(step.communication),
                    format_ratio(step.computation), format_ratio(step.efficiency),
                    std::string(bar, '#')});
  }
  page.table({{"Ranks"},
              {"runs"},
              {"time"},
              {"speed-up"},
              {"balance"},
              {"comm."},
              {"computation"},
              {"efficiency"},
              {"", Column::text}},
             rows);
}

void write_lagging(const Scaling& scaling, Page& page) {
  if (scaling.lagging.empty()) {
    return page.paragraph("No region, call or function stops scaling at a cost that matters.");
  }
  std::vector<Cells> rows;
  for (const LaggingPart& lag : scaling.lagging) {
    if (rows.size() == most_lagging) break;
    rows.push_back({lag.part.name, name_of(lag.part.kind), format_seconds(lag.seconds.front()),
                    format_seconds(lag.seconds.back()), format_seconds(lag.lost_seconds),
                    std::to_string(lag.scales_to), lag.law ? lag.law->formula() : "-"});
  }
  page.table({{"What stops scaling", Column::text},
              {"kind", Column::text},
              {fmt::format("on {}", scaling.steps.front().ranks)},
              {fmt::format("on {}", scaling.steps.back().ranks)},
              {"lost"},
              {"scales to"},
              {"seconds on p ranks", Column::text}},
             rows);
  if (rows.size() < scaling.lagging.size()) {
    page.paragraph(fmt::format("--format json or html lists all {}.", scaling.lagging.size()),
                   Tone::faint);
  }
}

}  // namespace

std::string summary_of(const Scaling& scaling) {
  const ScalingStep& largest = scaling.steps.back();
  return fmt::format("{} scaling from {} to {}: efficiency {}, speed-up {} of an ideal {:.6g}.",
                     scaling.kind == ScalingKind::strong ? "Strong" : "Weak",
                     scaling.steps.front().ranks, counted(largest.ranks, "rank"),
                     format_ratio(largest.efficiency), format_ratio(largest.speedup),
                     1.0 * largest.ranks / scaling.steps.front().ranks);
}

std::vector<std::string> outlook_of(const Scaling& scaling) {
  if (!scaling.forecast) return {"No prediction: that needs runs of at least three sizes."};
  const Forecast& forecast = *scaling.forecast;
  std::vector<std::string> sentences{
      fmt::format("On p ranks it takes about {} seconds.", forecast.law.formula())};
  for (const Forecast::Point& point : forecast.predictions) {
    sentences.push_back(fmt::format(
        "Predicted for {}: {} (range {} to {}).", counted(std::llround(point.ranks), "rank"),
        format_seconds(point.seconds.estimate), format_seconds(point.seconds.low),
        format_seconds(point.seconds.high)));
  }
  const ScalingStep& largest = scaling.steps.back();
  sentences.push_back(fmt::format(
      "Fitted without the {} ranks, it predicts {} for them: {:+.1f}% from the {} measured.",
      largest.ranks, format_seconds(forecast.held_out_seconds), 100 * forecast.held_out_error,
      format_seconds(largest.seconds)));
  return sentences;
}

std::string render_text(const Scaling& scaling, const TextStyle& style) {
  Page page(style);
  page.paragraph(summary_of(scaling), Tone::strong);
  page.gap();
  write_steps(scaling, page);
  page.gap();
  write_lagging(scaling, page);
  page.gap();
  for (const std::string& sentence : outlook_of(scaling)) page.paragraph(sentence);
  return page.text();
}

}  // namespace mpitally::analysis
