#pragma once

#include <filesystem>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

// Writes rank_NNNNNN.json for each rank with regions, as PAPI's high-level interface does. Throws
// if there are no regions, or if the folder holds anything, since PAPI's script reads all of it.
void export_papi_json(const Profile& profile, const std::filesystem::path& folder);

}  // namespace mpitally::analysis
