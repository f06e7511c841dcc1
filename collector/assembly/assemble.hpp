#pragma once

#include <functional>

#include "collector/journal/page_store.hpp"
#include "collector/store/profile.hpp"

namespace mpitally {

// Decodes a job's pages into a profile with its aggregates, calling `progress` now and then. What
// cannot be decoded is left out, with a note. Throws if the pages do not say what job they are of.
Profile assemble(const PageStore& pages, const std::function<void()>& progress = {});

}  // namespace mpitally
