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
  return object("complete", run.complete).done();
}

Json side_json(const std::vector<Run>& runs, double seconds) {
  return Object().real("seconds", seconds)("runs", array_of(runs, run_json)).done();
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
  object("base", cost_json(change.part, change.base));
  object("new", cost_json(change.part, change.changed));
  object("seconds", bounds_json(change.seconds));
  object("time_changed", change.time_changed);
  object("calls_changed", change.calls_changed);
  object("bytes_changed", change.bytes_changed);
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
  object("c0_over_p", law.shared);
  object.real("c0", law.c0).real("c1", law.c1).real("i", law.i).whole("j", law.j);
  return object.done();
}

Json lagging_json(const LaggingPart& lag) {
  Object object;
  object.text("kind", name_of(lag.part.kind)).text("name", lag.part.name);
  object("seconds", lag.seconds);
  object.real("lost_seconds", lag.lost_seconds).whole("scales_to", lag.scales_to);
  return object("law", lag.law ? law_json(*lag.law) : Json()).done();
}

Json point_json(const Forecast::Point& point) {
  return Object().real("ranks", point.ranks)("seconds", bounds_json(point.seconds)).done();
}

Json forecast_json(const Forecast& forecast) {
  Object object;
  object("law", law_json(forecast.law));
  object("predictions", array_of(forecast.predictions, point_json));
  object.real("held_out_seconds", forecast.held_out_seconds);
  object.real("held_out_error", forecast.held_out_error);
  return object("curve", array_of(forecast.curve, point_json)).done();
}

}  // namespace

Json comparison_json(const Difference& difference) {
  constexpr const char* verdicts[] = {"no_regression", "regression", "inconclusive"};
  Object object;
  object.whole("schema", 1).text("program", difference.changed.front().traits.at("program"));
  object.text("verdict", verdicts[static_cast<int>(difference.verdict)]);
  object.text("summary", summary_of(difference));
  object("warnings", array_of(difference.warnings, valid_text));
  object.real("threshold", difference.threshold).real("confidence", difference_confidence);
  object("slowdown", bounds_json(difference.slowdown));
  object("base", side_json(difference.base, difference.base_seconds));
  object("new", side_json(difference.changed, difference.changed_seconds));
  return object("changes", array_of(difference.changes, change_json)).done();
}

Json comparison_json(const Scaling& scaling) {
  Object object;
  object.whole("schema", 1).text("program", scaling.runs.front().traits.at("program"));
  object.text("kind", scaling.kind == ScalingKind::strong ? "strong" : "weak");
  object.text("summary", summary_of(scaling));
  object("outlook", outlook_of(scaling));
  object("warnings", array_of(scaling.warnings, valid_text));
  object("steps", array_of(scaling.steps, step_json));
  object("lagging", array_of(scaling.lagging, lagging_json));
  object("forecast", scaling.forecast ? forecast_json(*scaling.forecast) : Json());
  return object("runs", array_of(scaling.runs, run_json)).done();
}

std::string render_json(const Difference& difference) {
  return dump_json(comparison_json(difference), 2) + '\n';
}

std::string render_json(const Scaling& scaling) {
  return dump_json(comparison_json(scaling), 2) + '\n';
}

}  // namespace mpitally::analysis
