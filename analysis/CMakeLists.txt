mpitally_add_part(analysis
  FOLDERS
    compare
    exporters
    findings
    format
    hang
    html
    json
    metrics
    report
    text
    top
  USES mpitally_store fmt::fmt nlohmann_json::nlohmann_json)
target_link_libraries(mpitally_analysis PRIVATE Boost::headers)
include(html/Assets.cmake)

install(DIRECTORY python/mpitally DESTINATION lib/python PATTERN __pycache__ EXCLUDE)
