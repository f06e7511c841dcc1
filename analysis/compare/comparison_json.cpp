#include "analysis/compare/render.hpp"
#include "analysis/json/object.hpp"

namespace mpitally::analysis {
namespace {

Json bounds_json(const Interval& interval) {
  return Object()
      .real("estimate", interval.estimate)
      .real("low", interval.low)
      .real("high", interval.high)
      .done();
}

Json run_json(const Run& run) {
  Object object;
  object.text("file", run.file).whole("ranks", run.ranks).whole("hosts", run.hosts);
  object.real("seconds", run.seconds);
  return object.add("complete", run.complete).done();
}

Json side_json(const std::vector<Run>& runs, double seconds) {
  return Object().real("seconds", seconds).add("runs", array_of(runs, run_json)).done();
}

Json cost_json(const Part& part, const PartCost& cost) {
  const bool has_counts = part.kind != Part::function;
  return Object()
      .real("seconds", cost.seconds)
      .real("calls", has_counts ? cost.calls : not_measured)
      .real("bytes", has_counts ? cost.bytes : not_measured)
      .done();
}

Json change_json(const PartChange& change) {
  Object object;
  object.text("kind", name_of(change.part.kind)).text("name", change.part.name);
  object.add("base", cost_json(change.part, change.base));
  object.add("new", cost_json(change.part, change.changed));
  object.add("seconds", bounds_json(change.seconds));
  object.add("time_changed", change.time_changed);
  object.add("calls_changed", change.calls_changed);
  object.add("bytes_changed", change.bytes_changed);
  return object.text("message", describe_change(change)).done();
}

Json step_json(const ScalingStep& step) {
  return Object()
      .whole("ranks", step.ranks)
      .whole("runs", step.runs)
      .real("seconds", step.seconds)
      .real("ideal_seconds", step.ideal_seconds)
      .real("speedup", step.speedup)
      .real("efficiency", step.efficiency)
      .real("load_balance", step.load_balance)
      .real("communication", step.communication)
      .real("computation", step.computation)
      .done();
}

Json law_json(const GrowthLaw& law) {
  Object object;
  object.text("formula", law.formula());
  object.add("c0_over_p", law.shared);
  object.real("c0", law.c0).real("c1", law.c1).real("i", law.i).whole("j", law.j);
  return object.done();
}

Json lagging_json(const LaggingPart& lag) {
  Object object;
  object.text("kind", name_of(lag.part.kind)).text("name", lag.part.name);
  object.add("seconds", lag.seconds);
  object.real("lost_seconds", lag.lost_seconds).whole("scales_to", lag.scales_to);
  return object.add("law", lag.law ? law_json(*lag.law) : Json()).done();
}

Json point_json(const Forecast::Point& point) {
  return Object().real("ranks", point.ranks).add("seconds", bounds_json(point.seconds)).done();
}

Json forecast_json(const Forecast& forecast) {
  Object object;
  object.add("law", law_json(forecast.law));
  object.add("predictions", array_of(forecast.predictions, point_json));
  object.real("held_out_seconds", forecast.held_out_seconds);
  object.real("held_out_error", forecast.held_out_error);
  return object.add("curve", array_of(forecast.curve, point_json)).done();
}

}  // namespace

Json comparison_json(const Difference& difference) {
  constexpr const char* verdicts[] = {"no_regression", "regression", "inconclusive"};
  Object object;
  object.whole("schema", 1).text("program", difference.changed.front().traits.at("program"));
  object.text("verdict", verdicts[static_cast<int>(difference.verdict)]);
  object.text("summary", summary_of(difference));
  object.add("warnings", array_of(difference.warnings, valid_text));
  object.real("threshold", difference.threshold).real("confidence", difference_confidence);
  object.add("slowdown", bounds_json(difference.slowdown));
  object.add("base", side_json(difference.base, difference.base_seconds));
  object.add("new", side_json(difference.changed, difference.changed_seconds));
  return object.add("changes", array_of(difference.changes, change_json)).done();
}

Json comparison_json(const Scaling& scaling) {
  Object object;
  object.whole("schema", 1).text("program", scaling.runs.front().traits.at("program"));
  object.text("kind", scaling.kind == ScalingKind::strong ? "strong" : "weak");
  object.text("summary", summary_of(scaling));
  object.add("outlook", outlook_of(scaling));
  object.add("warnings", array_of(scaling.warnings, valid_text));
  object.add("steps", array_of(scaling.steps, step_json));
  object.add("lagging", array_of(scaling.lagging, lagging_json));
  object.add("forecast", scaling.forecast ? forecast_json(*scaling.forecast) : Json());
  return object.add("runs", array_of(scaling.runs, run_json)).done();
}

std::string render_json(const Difference& difference) {
  return dump_json(comparison_json(difference), 2) + '\n';
}

std::string render_json(const Scaling& scaling) {
  return dump_json(comparison_json(scaling), 2) + '\n';
}

}  // namespace mpitally::analysis
