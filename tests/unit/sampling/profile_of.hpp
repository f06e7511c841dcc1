#pragma once

#include "collector/sampling/sample_tables.hpp"
#include "collector/sampling/sample_tally.hpp"

namespace mpitally::sampling {

inline Profile profile_of(const Snapshot& snapshot) {
  Profile profile;
  SampleTables tables(profile, [&](wire::Digest digest) -> std::optional<Name> {
    for (const SharedName& known : snapshot.names) {
      if (known->digest == digest) return known->name;
    }
    return std::nullopt;
  });
  tables.add_rank(0, snapshot.functions, snapshot.details);
  tables.finish();
  return profile;
}

inline FunctionRow row_of(const Profile& profile, const std::string& function) {
  for (const FunctionRow& row : profile.functions) {
    if (profile.symbols[row.function_id].function == function) return row;
  }
  return {};
}

}  // namespace mpitally::sampling
