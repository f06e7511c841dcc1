#pragma once

#include "probes/gpus/tallies.hpp"
#include "probes/opencl/api.hpp"

namespace mpitally::opencl {

// One call of the program's, on its way through the layer.
struct Call {
  Function function;
  std::size_t size;  // of `arguments`, the ones that it has
  Arguments arguments;
  rank::ThreadState* thread = nullptr;  // null unless it is recorded
  bool may_collect = false;             // the runtime may be asked about other commands
};

inline Word forward(const Call& call) {
  return pass_on(call.function, call.arguments);
}

}  // namespace mpitally::opencl
