#pragma once

namespace mpitally {

// For the last moment of a process, after its static destructors. Threads that are still running
// would be ended by now, and if they ran on while we wait, they could touch what has been
// destroyed. So while this lives, all other threads stand still. It allocates nothing.
// The calling thread must have signals blocked, or a fault of its own would stop it for ever.
//
// They go on a little after its end, in case a later exit handler needs them or their locks.
class ParkedThreads {
 public:
  ParkedThreads();
  ParkedThreads(const ParkedThreads&) = delete;
  ParkedThreads& operator=(const ParkedThreads&) = delete;
  ~ParkedThreads();
};

}  // namespace mpitally
