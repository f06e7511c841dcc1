#include "analysis/metrics/event_metrics.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

struct Formula {
  const char* name;
  Unit unit;
  const char* numerator;
  const char* denominator;  // none for elapsed seconds
  double factor = 1;
};

// Of several with one name, the first whose events were counted is used.
constexpr Formula formulas[] = {
    {"IPC", Unit::ratio, "PAPI_TOT_INS", "PAPI_TOT_CYC"},
    {"GHz", Unit::ratio, "PAPI_TOT_CYC", "task-clock"},
    {"FLOP/s", Unit::per_second, "PAPI_FP_OPS", nullptr},
    {"double FLOP/s", Unit::per_second, "PAPI_DP_OPS", nullptr},
    {"single FLOP/s", Unit::per_second, "PAPI_SP_OPS", nullptr},
    {"FLOP/cycle", Unit::ratio, "PAPI_FP_OPS", "PAPI_TOT_CYC"},
    {"L1 miss ratio", Unit::share, "PAPI_L1_DCM", "PAPI_L1_DCA"},
    {"L1 miss ratio", Unit::share, "PAPI_L1_LDM", "PAPI_L1_DCR"},
    {"L2 miss ratio", Unit::share, "PAPI_L2_TCM", "PAPI_L2_TCA"},
    {"L2 miss ratio", Unit::share, "PAPI_L2_DCM", "PAPI_L2_DCA"},
    {"L3 miss ratio", Unit::share, "PAPI_L3_TCM", "PAPI_L3_TCA"},
    {"cache miss ratio", Unit::share, "cache-misses", "cache-references"},
    {"branch miss ratio", Unit::share, "PAPI_BR_MSP", "PAPI_BR_INS"},
    {"branch miss ratio", Unit::share, "PAPI_BR_MSP", "PAPI_BR_CN"},
    {"dTLB misses/1k ins", Unit::ratio, "PAPI_TLB_DM", "PAPI_TOT_INS", 1000},
    {"iTLB misses/1k ins", Unit::ratio, "PAPI_TLB_IM", "PAPI_TOT_INS", 1000},
};

}  // namespace

EventTotals::EventTotals(const Profile& profile)
    : events_(profile.events.rows()), sums_(events_.size()) {}

void EventTotals::add(const EventValues& values, std::size_t row) {
  ++rows_;
  for (std::size_t event = 0; event < sums_.size(); ++event) {
    const double value = values.value_at(row, event);
    if (!std::isfinite(value)) continue;
    sums_[event].value += value;
    sums_[event].coverage += values.coverage_at(row, event);
    ++sums_[event].rows;
  }
}

const EventTotals::Sum* EventTotals::find(std::string_view meaning) const {
  for (std::size_t event = 0; event < sums_.size(); ++event) {
    if (events_[event].measured && events_[event].meaning == meaning) return &sums_[event];
  }
  return nullptr;
}

double EventTotals::total(std::string_view meaning) const {
  const Sum* sum = find(meaning);
  return sum != nullptr && sum->rows > 0 ? sum->value : not_measured;
}

double EventTotals::mean(std::string_view meaning) const {
  const Sum* sum = find(meaning);
  return sum != nullptr && sum->rows > 0 ? sum->value / sum->rows : not_measured;
}

std::vector<Metric> EventTotals::metrics(double seconds) const {
  const auto coverage = [&](const Sum& sum) { return rows_ > 0 ? sum.coverage / rows_ : 0; };
  std::vector<Metric> result;
  for (std::size_t event = 0; event < sums_.size(); ++event) {
    if (!events_[event].measured) continue;
    const Sum& sum = sums_[event];
    result.push_back({events_[event].name,
                      events_[event].unit == "ns" ? Unit::nanoseconds : Unit::count,
                      sum.rows > 0 ? sum.value : not_measured, coverage(sum)});
  }
  for (const Formula& formula : formulas) {
    const Sum* above = find(formula.numerator);
    const Sum* below = formula.denominator != nullptr ? find(formula.denominator) : above;
    if (above == nullptr || below == nullptr || result.back().name == formula.name) continue;
    const double value = formula.factor * (formula.denominator != nullptr
                                               ? mean(formula.numerator) / mean(formula.denominator)
                                               : total(formula.numerator) / seconds);
    result.push_back({formula.name, formula.unit, std::isfinite(value) ? value : not_measured,
                      std::min(coverage(*above), coverage(*below)), true});
  }
  return result;
}

bool is_estimate(const Metric& metric) {
  return !std::isnan(metric.value) && metric.coverage < 0.9995;
}

std::string format_metric(const Metric& metric) {
  const std::string mark = is_estimate(metric) ? "~" : "";
  switch (metric.unit) {
    case Unit::nanoseconds:
      return mark + format_seconds(metric.value / 1e9);
    case Unit::ratio:
      return mark + format_ratio(metric.value);
    case Unit::share:
      return mark + format_percent(metric.value);
    default:
      return mark + format_count(metric.value);
  }
}

}  // namespace mpitally::analysis
