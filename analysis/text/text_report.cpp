#include "analysis/text/text_report.hpp"

namespace mpitally::analysis {

std::string render_text(const Report& report, const TextStyle& style) {
  Page page(style);
#define MPITALLY_SECTION(name) \
  page.gap();                  \
  write_##name##_section(report, page);
#include "analysis/text/sections.def"
#undef MPITALLY_SECTION
  std::string text = page.text();
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace mpitally::analysis
