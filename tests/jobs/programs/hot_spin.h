#pragma once

#include <time.h>
#include <unistd.h>

// A rank does not wait for the collector, which may be slow to start on a busy machine.
static inline void await_collector(void) {
  usleep(200000);
}

static inline double cpu_seconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

// Uses that much CPU time on the line where it stands, however busy the machine is.
#define SPIN(seconds)                                                \
  for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
    for (int turn = 0; turn < 1000000; ++turn) __asm__ volatile("")
