/* Prints the nanoseconds of a region pair in the quickest batch. It compiles against any PAPI. */
#include <papi.h>
#include <stdio.h>

enum { batches = 40, pairs = 500 };

int main(void) {
  double quickest = 1e18;
  for (int batch = 0; batch < batches; ++batch) {
    const long long began = batch > 0 ? PAPI_get_real_nsec() : 0;
    for (int pair = 0; pair < pairs; ++pair) {
      if (PAPI_hl_region_begin("pair") != PAPI_OK || PAPI_hl_region_end("pair") != PAPI_OK)
        return 1;
    }
    const double each = (double)(PAPI_get_real_nsec() - began) / pairs;
    if (batch > 0 && each < quickest) quickest = each;
  }
  printf("%.1f\n", quickest);
  return 0;
}
