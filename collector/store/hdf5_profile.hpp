// Both functions throw std::runtime_error with the path and the cause, and never lock the file.
#pragma once

#include <filesystem>
#include <functional>

#include "collector/store/profile.hpp"

namespace mpitally {

// Writes a new file, or truncates the one at `path`, and calls `progress` several times a second.
void write_hdf5(const Profile& profile, const std::filesystem::path& path,
                const std::function<void()>& progress = {});

// Tables are read and checked when first used; the file stays open for as long as the profile
// lives.
Profile read_hdf5(const std::filesystem::path& path);

}  // namespace mpitally
