/* steady ROUNDS: repeats the quickest things that a rank does, for tests that count their cost.
 * Each step runs in batches, through PMPI_* and through MPI_*, after a first to warm it up. */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define WORLD MPI_COMM_WORLD
#define EITHER(name, ...) (profiled ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))
#define TEN(statement)                                                                      \
  statement statement statement statement statement statement statement statement statement \
      statement
enum { hundred = 100, many = 10000 };

static int profiled, rounds, number, flag, files[hundred];
static MPI_Comm copies[hundred];
static MPI_Request unmatched[many];
static char names[many][16];

static void comm_rank(void) {
  for (int round = 0; round < rounds; ++round) EITHER(Comm_rank, WORLD, &number);
}

/* With main, measure, deep_path and comm_rank, these make 16 frames. */
__attribute__((noipa)) static void descend(int frames) {
  frames > 1 ? descend(frames - 1) : comm_rank();
  __asm__ volatile("" : : : "memory");
}
static void deep_path(void) {
  descend(12);
}

/* Paths that part at their first caller take turns. */
__attribute__((noipa)) static void one_call(void) {
  EITHER(Comm_rank, WORLD, &number);
  __asm__ volatile("" : : : "memory");
}
static void two_callers(void) {
  for (int round = 0; round < rounds; round += 2) one_call(), one_call();
}

/* A frame whose size varies is crossed by its frame pointer. */
static void varying_frame(void) {
  for (int round = 0; round < rounds; ++round) {
    char space[1 + round % 64];
    __asm__ volatile("" : : "r"(space) : "memory");
    EITHER(Comm_rank, WORLD, &number);
  }
}

/* What is looked up with RTLD_NEXT passes the probes by. */
static void write_to(int distinct) {
  __typeof__(&write) bare = dlsym(RTLD_NEXT, "write");
  for (int round = 0; round < rounds; ++round) {
    const int file = files[round % distinct];
    number = (int)(profiled ? write(file, "x", 1) : bare(file, "x", 1));
  }
}
static void file_write(void) {
  write_to(1);
}
static void many_files(void) {
  write_to(hundred);
}

void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
static void no_work(void* data) {
  (void)data;
}
static void construct(void) {
  __typeof__(&GOMP_parallel) bare = dlsym(RTLD_NEXT, "GOMP_parallel");
  for (int round = 0; round < rounds; ++round)
    profiled ? GOMP_parallel(no_work, NULL, 1, 0) : bare(no_work, NULL, 1, 0);
}

static void iprobe(void) {
  for (int round = 0; round < rounds; ++round) {
    EITHER(Iprobe, 0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
  }
}

static void many_sites(void) {
  for (int round = 0; round < rounds; round += 1000) {
    TEN(TEN(TEN(EITHER(Comm_rank, WORLD, &number);)))
  }
}

static void testany(void) {
  for (int round = 0; round < rounds; ++round) {
    EITHER(Testany, 1, unmatched, &number, &flag, MPI_STATUS_IGNORE);
  }
}

static void allreduce(void) {
  double in = 1, out;
  for (int round = 0; round < rounds; ++round) {
    EITHER(Allreduce, &in, &out, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  }
}

static void many_communicators(void) {
  double in = 1, out;
  for (int round = 0; round < rounds; ++round)
    EITHER(Allreduce, &in, &out, 1, MPI_DOUBLE, MPI_SUM, copies[round % hundred]);
}

#ifdef OPEN_MPI
typedef void FortranAllreduce(double*, double*, int*, int*, int*, int*, int*);
FortranAllreduce mpi_allreduce_, pmpi_allreduce_;
static void fortran_allreduce(void) {
  double in = 1, out;
  int one = 1, type = PMPI_Type_c2f(MPI_DOUBLE), sum = PMPI_Op_c2f(MPI_SUM),
      world = PMPI_Comm_c2f(WORLD);
  for (int round = 0; round < rounds; ++round) {
    profiled ? mpi_allreduce_(&in, &out, &one, &type, &sum, &world, &number)
             : pmpi_allreduce_(&in, &out, &one, &type, &sum, &world, &number);
  }
}
#endif

static inline __attribute__((always_inline)) void exchange(void) {
  double in, out = 1;
  MPI_Request requests[2];
  for (int round = 0; round < rounds; ++round) {
    EITHER(Irecv, &in, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[0]);
    EITHER(Isend, &out, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[1]);
    EITHER(Waitall, 2, requests, MPI_STATUSES_IGNORE);
  }
}

/* It has call sites of its own, or its paths would branch off the others. */
__attribute__((noipa, unused)) static void exchange_among_many_requests(void) {
  exchange();
}

static void pairs(int distinct) {
  for (int round = 0; round < rounds; ++round) {
    const char* name = names[number++ % distinct];
    if (profiled) mpitally_region_begin(name), mpitally_region_end(name);
  }
}

static void region(void) {
  pairs(1);
}

static void many_regions(void) {
  pairs(many);
}

static void deep_regions(void) {
  for (int round = 0; profiled && round < rounds; round += 250) {
    for (int level = 0; level < 250; ++level) mpitally_region_begin(names[0]);
    for (int level = 0; level < 250; ++level) mpitally_region_end(names[0]);
  }
}

static long proc_number(const char* path, const char* key) {
  char text[4096] = "";
  const int file = open(path, O_RDONLY);
  const char* found = read(file, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;
  close(file);
  return found ? atol(found + strlen(key)) : -1;
}

/* Past the I/O probe, which has system calls of its own. */
static void mark(const char* label) {
  syscall(SYS_faccessat, AT_FDCWD, label, F_OK);
}

/* Prints the step's name, and the reads, context switches and page faults of its last batch. A
 * tracer sees each batch between two marks. */
static void measure(const char* name, void (*step)(void), int warm_ups) {
  struct rusage before, after;
  long reads = 0;
  for (profiled = 0; profiled < 2; ++profiled) {
    /* Warming up from another line would leave the call paths of this one new. */
    for (int batch = -warm_ups; batch < 3; ++batch) {
      char label[64];
      const char* side = batch < 0 ? "warming" : profiled ? "profiled" : "bare";
      snprintf(label, sizeof label, "%s:%s", side, name);
      getrusage(RUSAGE_THREAD, &before);
      reads = -proc_number("/proc/thread-self/io", "syscr:") - 1;
      mark(label);
      CALLGRIND_ZERO_STATS;
      step();
      CALLGRIND_DUMP_STATS_AT(label);
      mark("end of batch");
      reads += proc_number("/proc/thread-self/io", "syscr:");
      getrusage(RUSAGE_THREAD, &after);
    }
  }
  printf("%s %ld %ld %ld\n", name, reads,
         after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw,
         after.ru_minflt - before.ru_minflt);
}
#define MEASURE(step) measure(#step, step, 1)

int main(int argc, char** argv) {
  MPI_Comm idle;
  MPI_Init(&argc, &argv);
  rounds = atoi(argv[1]);
  for (int at = 0; at < many; ++at) snprintf(names[at], sizeof names[at], "step %d", at);
  MPI_Comm_dup(WORLD, &idle);
  MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, idle, &unmatched[0]);
  int posted = 1;
  for (int at = 0; at < hundred; ++at) {
    /* A name that is all letters, so that no two are taken for one of a numbered series. */
    const char name[] = {'a' + at / 10, 'a' + at % 10, '\0'};
    files[at] = open(name, O_WRONLY | O_CREAT, 0600);
    MPI_Comm_dup(WORLD, &copies[at]);
  }

  CALLGRIND_START_INSTRUMENTATION;
  MEASURE(comm_rank);
  MEASURE(deep_path);
  MEASURE(two_callers);
  MEASURE(varying_frame);
  MEASURE(file_write);
  MEASURE(many_files);
  MEASURE(construct);
  MEASURE(iprobe);
  MEASURE(testany);
  MEASURE(allreduce);
  MEASURE(many_communicators);
  MEASURE(exchange);
#ifdef OPEN_MPI /* MPICH searches the receives of all communicators for every message. */
  MEASURE(fortran_allreduce);
  for (; posted < many; ++posted) MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, idle, &unmatched[posted]);
  MEASURE(exchange_among_many_requests);
#endif
  /* After the other calls, whose records would otherwise collide with its own by chance. */
  MEASURE(many_sites);
  MEASURE(region);
  MEASURE(deep_regions);
  measure("many_regions", many_regions, 2 * many / rounds + 1);
  CALLGRIND_STOP_INSTRUMENTATION;

  for (int at = 0; at < posted; ++at) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, idle);
  MPI_Waitall(posted, unmatched, MPI_STATUSES_IGNORE);
  return MPI_Finalize();
}
