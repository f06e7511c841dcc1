#include "analysis/html/html.hpp"

#include <set>
#include <stdexcept>

#include "analysis/compare/render.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/html/assets.hpp"
#include "analysis/html/report_views.hpp"
#include "analysis/json/json_report.hpp"
#include "analysis/json/object.hpp"

namespace mpitally::analysis {
namespace {

std::string replacing_angles(std::string_view text, std::string_view replacement) {
  std::string result;
  for (const char& byte : text) result += byte == '<' ? replacement : std::string_view(&byte, 1);
  return result;
}

// Spells out the characters that would hide or reorder text, and cuts names too long to read.
void make_readable(Json& json, std::size_t width = 2000) {
  constexpr std::size_t name_width = 160;
  if (json.is_string()) json = shortened(json.get_ref<const std::string&>(), width);
  if (!json.is_structured()) return;
  for (auto member = json.begin(); member != json.end(); ++member) {
    const bool is_name = json.is_object() && (member.key() == "path" || member.key() == "region" ||
                                              member.key() == "function" || member.key() == "site");
    make_readable(*member, is_name ? name_width : width);
  }
}

// Replaces each list of ranks, which may be as long as the job is large, by its description.
void describe_rank_lists(Json& json, const RankGroups& groups) {
  if (!json.is_structured()) return;
  for (auto member = json.begin(); member != json.end(); ++member) {
    const bool is_list = json.is_object() && member->is_array() &&
                         (member.key() == "ranks" || member.key() == "late_ranks");
    if (!is_list) {
      describe_rank_lists(*member, groups);
      continue;
    }
    const auto ranks = member->get<Ranks>();
    std::set<std::size_t> in_groups;
    for (const std::int32_t rank : ranks) in_groups.insert(groups.of(rank));
    *member = Object()
                  .add("count", ranks.size())
                  .add("text", name_ranks(ranks))
                  .add("groups", in_groups)
                  .done();
  }
}

// Leaves each region only its metrics' values and coverages, which keeps the page small however
// many events there are. Returns what the regions share: the metrics of the first.
Json take_region_metrics(Json& regions) {
  Json shared = regions.empty() ? Json::array() : regions[0]["metrics"];
  for (Json& region : regions) {
    for (Json& metric : region["metrics"]) {
      metric = Json::array({metric["value"], metric["coverage"]});
    }
  }
  return shared;
}

std::string page_showing(std::string_view entry_point, Json data) {
  if (assets::d3[0] == '\0') {
    throw std::runtime_error(
        "this mpitally was built without D3, which HTML needs: install node-d3, or give CMake "
        "MPITALLY_D3, and build again");
  }
  make_readable(data);
  std::string page = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>mpitally</title>
<style>)";
  page += assets::style;
  page += R"(</style>
</head>
<body>
<noscript>This page needs JavaScript. mpitally gives the same results as text.</noscript>
<footer><details><summary>Made by mpitally )" MPITALLY_VERSION
          R"(. Charts by D3, under this licence.</summary><pre>)";
  page += replacing_angles(assets::d3_licence, "&lt;");
  page += "</pre></details></footer>\n<script id=\"data\" type=\"application/json\">";
  // Without a "<", no name can end the element or start a comment in it.
  page += replacing_angles(dump_json(data), "\\u003c");
  page.append("</script>\n<script>").append(assets::d3);
  page.append("</script>\n<script>\"use strict\";\n").append(assets::scripts);
  page.append(entry_point).append("(JSON.parse(document.getElementById(\"data\").textContent));");
  return page + "</script>\n</body>\n</html>\n";
}

}  // namespace

std::string render_html(const Profile& profile, const Report& report) {
  Report shown = report;
  shown.hosts.resize(std::min(shown.hosts.size(), html_rows));
  shown.outcome.places.resize(std::min(shown.outcome.places.size(), html_rows));
  const RankGroups groups(profile.job.ranks);
  Json summary = report_json(shown);
  describe_rank_lists(summary, groups);
  Json data = report_views(profile, report, groups);
  data["region_metrics"] = take_region_metrics(summary["regions"]);
  data["report"] = std::move(summary);
  return page_showing("showReport", std::move(data));
}

std::string render_html(const Difference& difference) {
  return page_showing("showDiff", comparison_json(difference));
}

std::string render_html(const Scaling& scaling) {
  return page_showing("showScale", comparison_json(scaling));
}

}  // namespace mpitally::analysis
