// Self-contained pages: the data as JSON, and the scripts of page/ to show it. Each function throws
// std::runtime_error in a build without D3.
#pragma once

#include <string>

#include "analysis/compare/difference.hpp"
#include "analysis/compare/scaling.hpp"
#include "analysis/report/report.hpp"

namespace mpitally::analysis {

// The most rows that a page's tables should be given, as ReportOptions::top.
inline constexpr std::size_t html_rows = 1000;

std::string render_html(const Profile& profile, const Report& report);
std::string render_html(const Difference& difference);
std::string render_html(const Scaling& scaling);

}  // namespace mpitally::analysis
