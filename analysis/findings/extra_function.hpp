#pragma once

#include "analysis/findings/inquiry.hpp"

namespace mpitally::analysis {

// If the finding blames ranks for being slow, and the samples show in which function they spend
// their extra time, says so in its message.
void name_extra_function(const Inquiry& inquiry, Finding& finding);

}  // namespace mpitally::analysis
