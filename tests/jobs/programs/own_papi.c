/* An MPI program that counts the faults of 500 fresh pages with the PAPI that it was linked with.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <papi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Dl_info library;
  dladdr(dlsym(RTLD_DEFAULT, "PAPI_start"), &library);
  puts(library.dli_fname);

  int set = PAPI_NULL;
  long long before = 0, after = 0;
  const long page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 500 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, 500 * page, MADV_NOHUGEPAGE);
  printf("%d\n", PAPI_library_init(PAPI_VER_CURRENT));
  printf("%d\n", PAPI_create_eventset(&set));
  printf("%d\n", PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  printf("%d\n", PAPI_start(set));
  MPI_Barrier(MPI_COMM_WORLD);
  PAPI_read(set, &before);
  PAPI_read(set, &before);
  for (int at = 0; at < 500; ++at) pages[at * page] = 1;
  PAPI_read(set, &after);
  printf("%lld faults\n", after - before);
  return MPI_Finalize();
}
