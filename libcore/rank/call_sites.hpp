#pragma once

#include "libcore/segment/layout.hpp"

namespace mpitally::rank {

// Makes the record that takes a thread's calls when the segment is quite full, and publishes it and
// the thread. Null if there is no room.
segment::CallRecord* make_last_resort(const segment::ThreadRecord& thread);

}  // namespace mpitally::rank
