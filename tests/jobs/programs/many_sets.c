/* Makes event sets until it cannot, and prints their number and the reason. */
#include "papi_checks.h"

int main(void) {
  const int first = set_of("page-faults");
  int made = 1;
  int set = PAPI_NULL;
  for (; PAPI_create_eventset(&set) == PAPI_OK; set = PAPI_NULL) ++made;
  printf("%d: %s\n", made, mpitally_papi_reason());

  set = 40000;
  OK(PAPI_destroy_eventset(&set));
  OK(PAPI_create_eventset(&set));
  IS(set, 40000);
  long long faults = 0;
  OK(PAPI_start(first));
  touch_pages(100);
  OK(PAPI_stop(first, &faults));
  BETWEEN(faults, 100, 120);
  return 0;
}
