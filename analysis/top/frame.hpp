#pragma once

#include <string>

#include "analysis/report/report.hpp"
#include "analysis/text/page.hpp"

namespace mpitally::analysis {

// One screen of `mpitally top`, of at most `height` lines. `earlier` is the report of a frame
// before, if there was one; progress is measured from it.
std::string render_frame(const Report& report, const Report* earlier, const TextStyle& style,
                         std::size_t height);

}  // namespace mpitally::analysis
