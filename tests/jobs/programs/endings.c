/* endings HOW VICTIM: every rank makes 100 + 10 * rank barriers on its own in the region "work".
 * Then, in the region "last", the victim ends as HOW says while the others wait for it.
 *
 * With "hold", each rank instead makes the file ready.RANK, which holds its process id, and stays
 * in "last", calling MPI_Query_thread 50 times a second, until the file "go" exists. It then does
 * the work again and ends well. "scribble" is the same, but the victim first fills its segment with
 * noise, from and to the bytes that two more arguments give. With "hold-HOW", the ranks hold and
 * then the victim ends. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void work(int rank) {
  mpitally_region_begin("work");
  for (int call = 0; call < 100 + 10 * rank; ++call) MPI_Barrier(MPI_COMM_SELF);
  mpitally_region_end("work");
}

static void announce(int rank) {
  char draft[32];
  char name[32];
  snprintf(draft, sizeof draft, "draft.%d", rank);
  snprintf(name, sizeof name, "ready.%d", rank);
  FILE* file = fopen(draft, "w");
  fprintf(file, "%d\n", (int)getpid());
  fclose(file);
  rename(draft, name);
}

static void hold(int rank) {
  announce(rank);
  for (int level = 0; access("go", F_OK) != 0; usleep(20000)) MPI_Query_thread(&level);
}

static void scribble_on_segment(int first, int end) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (fgets(line, sizeof line, maps) != NULL) {
    if (strstr(line, "memfd:mpitally") == NULL) continue;
    unsigned char* start = (unsigned char*)strtoul(line, NULL, 16);
    for (int at = first; at < end; ++at) start[at] = (unsigned char)(at * 131 + 7);
  }
  fclose(maps);
}

static void end_badly(const char* how) {
  usleep(300000); /* for the others to enter their receive */
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
  if (strcmp(how, "exit") == 0) exit(5);
  raise(strcmp(how, "segfault") == 0 ? SIGSEGV : SIGKILL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* how = argv[1];
  const int victim = argc > 2 ? atoi(argv[2]) : -1;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  work(rank);

  mpitally_region_begin("last");
  if (strcmp(how, "hold") == 0 || strcmp(how, "scribble") == 0) {
    hold(rank);
    mpitally_region_end("last");
    work(rank);
    if (strcmp(how, "scribble") == 0 && rank == victim)
      scribble_on_segment(atoi(argv[3]), atoi(argv[4]));
  } else if (strcmp(how, "well") == 0) {
    mpitally_region_end("last");
  } else {
    if (strncmp(how, "hold-", 5) == 0) {
      hold(rank);
      how += 5;
    }
    int word = 0;
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == victim) end_badly(how);
    MPI_Recv(&word, 1, MPI_INT, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  if (rank == 0) puts("finished");
  return 0;
}
