#include "libcore/rank/thread_state.hpp"

namespace mpitally::rank {

std::atomic<Mode> mode{Mode::unstarted};
__thread ThreadState* this_thread = nullptr;

}  // namespace mpitally::rank
