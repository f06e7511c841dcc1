#include "analysis/compare/cause.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/stacks/short_names.hpp"

namespace mpitally::analysis {
namespace {

constexpr double most_of_it = 0.6;
constexpr double good_share = 0.25;

bool is_within(const Part& inner, const Part& outer) {
  if (inner.kind != outer.kind || (outer.kind != Part::region && outer.kind != Part::call_path))
    return false;
  return inner.name.starts_with(outer.name + (outer.kind == Part::region ? "/" : ";"));
}

std::optional<Excess> chief_of(const std::vector<Excess>& excesses, Part::Kind kind, double total) {
  const auto largest = [&](const Excess* outer, double least_share) {
    const Excess* found = nullptr;
    for (const Excess& excess : excesses) {
      if (excess.part.kind != kind || !(excess.seconds / total >= least_share)) continue;
      if (outer != nullptr && !is_within(excess.part, outer->part)) continue;
      if (found == nullptr || excess.seconds / found->seconds > 1) found = &excess;
    }
    return found;
  };
  const Excess* chief = largest(nullptr, good_share);
  while (chief != nullptr) {
    // The outermost function holds everything, and so says nothing.
    const bool is_root = kind == Part::call_path && chief->part.name.find(';') == std::string::npos;
    const double least = is_root ? good_share : most_of_it * std::min(chief->seconds / total, 1.0);
    const Excess* inner = largest(chief, std::max(least, good_share));
    if (inner == nullptr) return *chief;
    chief = inner;
  }
  return std::nullopt;
}

}  // namespace

Cause find_cause(const std::vector<Excess>& excesses, double seconds, double imbalance_seconds) {
  Cause cause{seconds, chief_of(excesses, Part::activity, seconds)};
  // Time without a CPU falls on whatever happened to be running.
  if (cause.activity && cause.activity->part == activity_part(Activity::queued)) {
    return cause;
  }
  if (imbalance_seconds / seconds >= most_of_it) cause.imbalance_seconds = imbalance_seconds;
  cause.region = chief_of(excesses, Part::region, seconds);
  cause.file = chief_of(excesses, Part::file, seconds);
  cause.code = chief_of(excesses, Part::call_path, seconds);
  if (!cause.code && !cause.region) {
    const bool in_mpi = cause.activity && cause.activity->part == activity_part(Activity::mpi);
    cause.code = chief_of(excesses, in_mpi ? Part::call : Part::function, seconds);
  }
  return cause;
}

std::string describe_cause(const Cause& cause, std::string_view than) {
  const auto name = [](const Excess& excess) {
    return shortened_at_start(excess.part.shown(), 80);
  };
  const auto amount = [](const Excess& excess) {
    return (excess.is_estimate ? "~" : "") + format_seconds(std::abs(excess.seconds));
  };
  const auto takes = [&](std::string_view subject, const Excess& excess) {
    return fmt::format("{} takes {} {}{}", subject, amount(excess),
                       excess.seconds > 0 ? "more" : "less", than);
  };
  if (cause.outside) return takes(name(*cause.outside), *cause.outside);
  const std::optional<Excess>& place = cause.code ? cause.code : cause.region;
  // Where the change is spread over activities, the place explains more than any of them.
  const bool place_leads = place && cause.activity && cause.imbalance_seconds == 0 &&
                           cause.activity->seconds / cause.seconds < most_of_it &&
                           place->seconds / cause.activity->seconds > 1.25;
  std::string text;
  if (cause.imbalance_seconds != 0) {
    text = takes("waiting for the slowest rank", {.seconds = cause.imbalance_seconds});
  } else if (cause.activity && !place_leads) {
    text = takes(name(*cause.activity), *cause.activity);
  }
  if (place && text.empty()) {
    text = takes(name(*place), *place);
  } else if (place && place->seconds / cause.seconds >= 0.5) {
    text += ", chiefly in " + name(*place);
  } else if (place) {
    text += fmt::format(", with {} in {}", amount(*place), name(*place));
  }
  if (cause.code && cause.region) text += ", in the region " + name(*cause.region);
  if (cause.file && !text.empty()) text += ", on the file " + name(*cause.file);
  if (place_leads) {
    text += fmt::format("; of the activities, {} has the largest part, {}", name(*cause.activity),
                        amount(*cause.activity));
  }
  return text;
}

void relabel_alike_paths(const std::vector<Part*>& parts) {
  std::map<std::string, std::vector<Part*>> by_label;
  for (Part* part : parts) {
    if (part->kind == Part::call_path) by_label[part->shown()].push_back(part);
  }
  for (const auto& [label, alike] : by_label) {
    if (alike.size() < 2) continue;
    for (Part* part : alike) {
      const std::string_view name = part->name;
      std::size_t parting = name.size();
      for (const Part* other : alike) {
        if (other == part) continue;
        const auto ends =
            std::mismatch(name.rbegin(), name.rend(), other->name.rbegin(), other->name.rend());
        parting = std::min(parting, static_cast<std::size_t>(name.rend() - ends.first));
      }
      const std::size_t end = name.find(';', parting);
      if (parting == 0 || end == name.npos) continue;
      const std::size_t start = name.rfind(';', parting - 1) + 1;
      part->label = fmt::format("{} > ... > {}", short_name(name.substr(start, end - start)),
                                short_name(name.substr(name.rfind(';') + 1)));
    }
  }
}

}  // namespace mpitally::analysis
