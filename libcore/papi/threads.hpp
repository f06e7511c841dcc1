// The threads that the program has registered, under the ids that it gives them.
#pragma once

#include <sys/types.h>

#include <optional>

namespace mpitally::papi {

// gettid without the system call.
pid_t this_thread_id() noexcept;

void register_this_thread();
bool threads_are_initialised();
// The kernel's id for a registered thread's id, or else for a number that may be one already.
std::optional<pid_t> kernel_thread_id(unsigned long id);

void forget_threads();
void reset_threads_in_child() noexcept;

}  // namespace mpitally::papi
