/* shapes NAME-BYTES DEPTH REGIONS THREADS PAIRS: on each thread, cycles through REGIONS regions in
 * chains DEPTH deep until it has made PAIRS begins and ends. Prints a pair's CPU time in ns. */
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long name_bytes, depth, regions, pairs;
static char* names;

static double cpu_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static char* name(long region) {
  return names + region * (name_bytes + 1);
}

static void visit_all(void) {
  for (long first = 0; first < regions; first += depth) {
    for (long at = first; at < first + depth; ++at) mpitally_region_begin(name(at));
    for (long at = first + depth; at-- > first;) mpitally_region_end(name(at));
  }
}

static void* measure(void* result) {
  visit_all();
  visit_all();
  const double began = cpu_nanoseconds();
  long made = 0;
  for (; made < pairs; made += regions) visit_all();
  *(double*)result = (cpu_nanoseconds() - began) / (double)made;
  return NULL;
}

int main(int argc, char** argv) {
  enum { most_threads = 1024 };
  if (argc != 6) return 2;
  name_bytes = atol(argv[1]);
  depth = atol(argv[2]);
  regions = atol(argv[3]);
  const long threads = atol(argv[4]);
  pairs = atol(argv[5]);
  if (depth < 1 || regions % depth != 0 || threads > most_threads) return 2;
  names = malloc((size_t)(regions * (name_bytes + 1)));
  for (long at = 0; at < regions; ++at) sprintf(name(at), "%0*ld", (int)name_bytes, at);

  static pthread_t ids[most_threads];
  static double results[most_threads];
  double sum = 0;
  for (long at = 0; at < threads; ++at) pthread_create(&ids[at], NULL, measure, &results[at]);
  for (long at = 0; at < threads; ++at) {
    pthread_join(ids[at], NULL);
    sum += results[at];
  }
  printf("%f\n", sum / (double)threads);
  free(names);
  return 0;
}
