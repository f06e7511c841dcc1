/* Ties every counter of this process to one CPU, and works on two. The kernel then reports a true
 * coverage below 1, as it does for hardware events that take turns. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpitally/mpitally.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "touch_pages.h"

static int cpus[2];

long syscall(long number, ...) {
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < 6; ++index) words[index] = va_arg(arguments, long);
  va_end(arguments);
  if (number == SYS_perf_event_open) words[2] = cpus[0];
  long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void work_on(int cpu, const char* region) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  sched_setaffinity(0, sizeof only, &only);
  mpitally_region_begin(region);
  touch_pages(5000);
  mpitally_region_end(region);
}

int main(void) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus[found++] = cpu;
  }
  mpitally_region_begin("both");
  work_on(cpus[0], "counted");
  work_on(cpus[1], "missed");
  return mpitally_region_end("both");
}
