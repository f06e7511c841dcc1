#pragma once

#include <filesystem>

#include "collector/store/profile.hpp"

namespace mpitally {

// Reads the HDF5 file that a job was given as its output, or the job's journals if that file is not
// there yet. A journal's own path works too. Throws std::runtime_error with the path and the cause.
Profile open_profile(const std::filesystem::path& path);

}  // namespace mpitally
