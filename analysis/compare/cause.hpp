// Which parts of a run answer for a difference in its time.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/run.hpp"

namespace mpitally::analysis {

struct Excess {
  Part part;
  double seconds = 0;  // negative for a gain
  bool is_estimate = false;
};

struct Cause {
  double seconds = 0;  // to be explained
  std::optional<Excess> activity = {};
  std::optional<Excess> region = {};
  std::optional<Excess> code = {};  // a call path, or else an MPI call or a function
  std::optional<Excess> file = {};
  double imbalance_seconds = 0;        // 0 unless that is the chief cause
  std::optional<Excess> outside = {};  // if that is the chief cause; the others are then empty
};

// Each is the innermost part of its kind that holds most of `seconds`, or else the largest that
// holds a good share.
Cause find_cause(const std::vector<Excess>& excesses, double seconds, double imbalance_seconds);

// "MPI takes 1.00 s more, chiefly in step/halo", with `than` after "more". Empty if nothing is
// known.
std::string describe_cause(const Cause& cause, std::string_view than = "");

// Leaves out each call path for which a single one below it says as much.
template <class Item, class Seconds>
void drop_outer_paths(std::vector<Item>& items, Seconds seconds_of) {
  std::set<std::string> covered;
  std::map<std::string_view, double> seconds;
  for (const Item& item : items) {
    if (item.part.kind == Part::call_path) seconds[item.part.name] = seconds_of(item);
  }
  for (const auto& [name, inner] : seconds) {
    const auto outer = seconds.find(name.substr(0, name.rfind(';')));
    if (outer != seconds.end() && outer->first != name && inner / outer->second >= 0.8)
      covered.emplace(outer->first);
  }
  std::erase_if(items, [&](const Item& item) {
    return item.part.kind == Part::call_path && covered.contains(item.part.name);
  });
}

// Where call paths have one label, each is labelled by the function at which they part.
void relabel_alike_paths(const std::vector<Part*>& parts);

template <class Item>
void tell_paths_apart(std::vector<Item>& items) {
  std::vector<Part*> parts;
  parts.reserve(items.size());
  for (Item& item : items) parts.push_back(&item.part);
  relabel_alike_paths(parts);
}

}  // namespace mpitally::analysis
