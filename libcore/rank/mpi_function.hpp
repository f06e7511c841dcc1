#pragma once

#include <cstdint>

#include "libcore/segment/call_kind.hpp"

namespace mpitally::rank {

struct MpiFunction {
  const char* name;  // as in C
  std::uint16_t id;  // below 2048, and different for each name
  CallKind kind;
  bool sized;  // it moves data, so its sites have a histogram of sizes
};

}  // namespace mpitally::rank
