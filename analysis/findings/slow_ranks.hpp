// What the findings about ranks that hold up the others have in common.
#pragma once

#include "analysis/findings/inquiry.hpp"

namespace mpitally::analysis {

// For each rank, the seconds of its excess that earlier findings have explained.
std::vector<double> explained_seconds(const Inquiry& inquiry);

// The innermost region that holds most of the `excess` seconds of `rank`, or -1.
std::int32_t region_of_excess(const Profile& profile, std::int32_t rank, double excess);

// Adds the call in which the other ranks wait for the finding's, if it is known.
void add_waiting_call(const Inquiry& inquiry, Finding& finding);

// Adds why the finding's ranks take longer than the rest of `program`, and the advice that follows.
void add_cause(const Inquiry& inquiry, const Ranks& program, Finding& finding);

// The ranks that run the same program as `rank`.
const Ranks& program_of(const Inquiry& inquiry, std::int32_t rank);

// "1.9x as long as", or "far longer than" where the other time is next to nothing.
std::string compare_times(double longer, double shorter);

}  // namespace mpitally::analysis
