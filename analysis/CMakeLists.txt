mpitally_add_part(analysis
  FOLDERS
    exporters
    findings
    format
    hang
    json
    metrics
    report
    text
    top
  USES mpitally_store fmt::fmt nlohmann_json::nlohmann_json)
