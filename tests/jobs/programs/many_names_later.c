/* Makes a barrier in the region "work" and the file "ready". Once the file "more" exists it makes
 * many regions whose names have argv[1] letters, and once "go" exists it ends. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(20000);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  mpitally_region_begin("work");
  MPI_Barrier(MPI_COMM_WORLD);
  mpitally_region_end("work");
  fclose(fopen("ready", "w"));

  await_file("more");
  const int letters = (int)strtol(argv[1], NULL, 10);
  for (int number = 0; number < 8000000 / (letters + 200); ++number) {
    char name[4000];
    snprintf(name, sizeof name, "%0*d", letters, number);
    mpitally_region_begin(name);
    mpitally_region_end(name);
  }
  await_file("go");
  MPI_Finalize();
  puts("finished");
  return 0;
}
