#include "collector/sensors/ledger.hpp"

#include <algorithm>
#include <cerrno>

namespace mpitally::sensors {

void Ledger::begin(double steady, double since_1970) {
  now_ = steady;
  since_1970_ = since_1970;
}

// A counter that falls has wrapped only if the energy that this implies could have been drawn.
void Ledger::Series::grow(std::uint64_t raw, double seconds) {
  const double most_watts = quantity.name == "platform_energy" ? 5000 : 1000;
  constexpr double slack_seconds = 0.1;  // a reading comes a little after its time is taken
  const std::uint64_t before = last.value_or(raw);
  const std::uint64_t round_the_end = quantity.wraps_at - before + raw;
  if (quantity.sticks_at != 0 && raw == quantity.sticks_at) {
    spoilt = "saturated";
  } else if (raw >= before) {
    growth += raw - before;
  } else if (before <= quantity.wraps_at && static_cast<double>(round_the_end) * quantity.scale <=
                                                most_watts * (seconds + slack_seconds)) {
    growth += round_the_end;
  } else {
    spoilt = "reset";
  }
}

void Ledger::note(const Quantity& quantity, Number number) {
  constexpr std::size_t most_series = 512;
  auto found = series_.find({quantity.device, quantity.name});
  if (found == series_.end()) {
    if (series_.size() >= most_series) return;
    found = series_.emplace(std::pair(quantity.device, quantity.name), Series{quantity}).first;
  }
  Series& series = found->second;
  series.quantity.estimated = quantity.estimated;
  if (!number.value) {
    const bool is_forbidden = number.error == EACCES || number.error == EPERM;
    series.fault = is_forbidden ? "forbidden" : series.last ? "vanished" : "unreadable";
    return;
  }
  if (!series.last) series.first_at = series.last_at = now_;
  const std::uint64_t raw = *number.value;
  const double seconds = now_ - series.last_at;
  if (quantity.kind == Quantity::total) series.grow(raw, seconds);
  const std::uint64_t before = number.spans_gap ? raw : series.last.value_or(raw);
  series.area += seconds * (static_cast<double>(raw) + static_cast<double>(before)) / 2;
  series.most = std::max(series.most, raw);
  series.last = raw;
  series.last_at = now_;
  series.last_since_1970 = since_1970_;
  series.fault = nullptr;
}

const char* Ledger::Series::reason() const {
  if (spoilt != nullptr || fault != nullptr) return spoilt != nullptr ? spoilt : fault;
  const bool needs_two = quantity.kind == Quantity::total || quantity.kind == Quantity::integral;
  if (needs_two && last_at == first_at) return "read only once";
  return std::string_view(quantity.unit) == "J" && value() == 0 ? "stuck" : nullptr;
}

double Ledger::Series::value() const {
  if (quantity.kind == Quantity::total) return static_cast<double>(growth) * quantity.scale;
  if (quantity.kind == Quantity::integral) return area * quantity.scale;
  if (quantity.kind == Quantity::peak) return static_cast<double>(most) * quantity.scale;
  if (quantity.kind == Quantity::mean && last_at > first_at)
    return area / (last_at - first_at) * quantity.scale;
  return static_cast<double>(last.value_or(0)) * quantity.scale;
}

std::vector<sent::SensorRow> Ledger::totals(const char* source) const {
  std::vector<sent::SensorRow> rows;
  for (const auto& [key, series] : series_) {
    const Quantity& quantity = series.quantity;
    const char* reason = series.reason();
    const bool is_sampled = quantity.kind != Quantity::total && quantity.kind != Quantity::fact;
    rows.push_back({.device = quantity.device,
                    .name = quantity.name,
                    .unit = quantity.unit,
                    .value = reason != nullptr ? not_measured : series.value(),
                    .source = source,
                    .seconds = host_time(series.last_at - series.first_at),
                    .estimated = is_sampled || quantity.estimated,
                    .reason = reason != nullptr ? reason : "",
                    .about = quantity.about});
  }
  return rows;
}

std::vector<sent::SensorTimelineRow> Ledger::latest(const char* source) const {
  std::vector<sent::SensorTimelineRow> rows;
  for (const auto& [key, series] : series_) {
    const Quantity& quantity = series.quantity;
    if (quantity.kind == Quantity::fact || !series.last || series.spoilt != nullptr) continue;
    const bool is_level = quantity.kind == Quantity::mean || quantity.kind == Quantity::peak;
    rows.push_back(
        {.device = quantity.device,
         .name = quantity.name,
         .source = source,
         .time = host_time(series.last_since_1970),
         .value = is_level ? static_cast<double>(*series.last) * quantity.scale : series.value()});
  }
  return rows;
}

}  // namespace mpitally::sensors
