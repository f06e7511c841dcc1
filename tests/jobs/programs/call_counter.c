/* Another tool, which shares no code with the profiler. It counts the outermost calls of the
 * symbols in symbols.h, and writes them to counted.PID. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define PARAMETERS                                                                                \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, \
      long m, long n
static __thread int depth;

#define SYMBOL(name)                                                          \
  static long calls_##name;                                                   \
  long name(PARAMETERS) {                                                     \
    static long (*next)(PARAMETERS);                                          \
    if (!next) next = (long (*)(PARAMETERS))dlsym(RTLD_NEXT, #name);          \
    if (depth++ == 0) __atomic_add_fetch(&calls_##name, 1, __ATOMIC_RELAXED); \
    const long result = next(a, b, c, d, e, f, g, h, i, j, k, l, m, n);       \
    --depth;                                                                  \
    return result;                                                            \
  }
#include "symbols.h"
#undef SYMBOL

static void write_count(const char* name, long calls) {
  char path[32];
  snprintf(path, sizeof path, "counted.%d", getpid());
  FILE* file = calls > 0 ? fopen(path, "a") : NULL;
  if (file == NULL) return;
  fprintf(file, "%s %ld\n", name, calls);
  fclose(file);
}

__attribute__((destructor)) static void write_counts(void) {
#define SYMBOL(name) write_count(#name, calls_##name);
#include "symbols.h"
}
