/* regions SCENE [NUMBER...]: regions whose calls and page faults are known. With -DSERIAL it is
 * built without MPI. A call that returns the wrong code ends it with status 9. */
#define _GNU_SOURCE
#include <locale.h>
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifndef SERIAL
#include <mpi.h>
#endif

static int rank;
static long numbers[2];

#define EXPECT(call, code)                                        \
  do {                                                            \
    if ((call) != (code)) {                                       \
      fprintf(stderr, "line %d: %s is wrong\n", __LINE__, #call); \
      exit(9);                                                    \
    }                                                             \
  } while (0)

static void begin(const char* name) {
  EXPECT(mpitally_region_begin(name), MPITALLY_OK);
}

static void end(const char* name) {
  EXPECT(mpitally_region_end(name), MPITALLY_OK);
}

static void touch(long pages) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t size = page * (size_t)pages;
  volatile char* memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) memory[at] = 1;
  munmap((void*)memory, size);
}

static void touch_in(const char* name, long pages) {
  begin(name);
  touch(pages);
  end(name);
}

static void barrier(void) {
#ifndef SERIAL
  MPI_Barrier(MPI_COMM_SELF);
#endif
}

static void pages(void) {
  const long unit = 100L * (rank + 1);
  touch_in("warm", 1);
  begin("outer");
  touch(unit);
  for (int step = 0; step < 3; ++step) {
    begin("inner");
    touch(2 * unit);
    touch_in("leaf", unit);
    end("inner");
  }
  touch_in("leaf", 5 * unit);
  end("outer");
  touch(7 * unit);
}

static void descend(long levels) {
  begin("down");
  if (levels > 1) descend(levels - 1);
  barrier();
  end("down");
}

static void recursion(void) {
  descend(numbers[0]);
  descend(numbers[0]);
  touch_in("after", 1);
}

static pthread_barrier_t all_threads;

static void* work(void* number) {
  begin("worker");
  if (numbers[1]) pthread_barrier_wait(&all_threads);
  for (long call = 0; call <= (long)number % 4; ++call) touch_in("task", 50);
  end("worker");
  return NULL;
}

/* numbers: how many, and whether they live at the same time. */
static void threads(void) {
  pthread_t* ids = calloc((size_t)numbers[0], sizeof *ids);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 20);
  pthread_barrier_init(&all_threads, NULL, (unsigned)numbers[0]);
  begin("main");
  for (long number = 0; number < numbers[0]; ++number) {
    EXPECT(pthread_create(&ids[number], &small, work, (void*)number), 0);
    if (!numbers[1]) pthread_join(ids[number], NULL);
  }
  for (long number = 0; numbers[1] && number < numbers[0]; ++number) {
    pthread_join(ids[number], NULL);
  }
  end("main");
  free(ids);
}

/* numbers: how many, and the length of each. All come from one buffer. */
static void names(void) {
  static char name[8192];
  begin("all");
  for (long number = 0; number < numbers[0]; ++number) {
    snprintf(name, sizeof name, "%0*ld", (int)numbers[1], number);
    begin(name);
    barrier();
    end(name);
  }
  end("all");
}

static void mistakes(void) {
  static char too_long[4098];
  memset(too_long, 'x', sizeof too_long - 1);
  EXPECT(mpitally_region_end("never begun"), MPITALLY_ERROR_MISMATCH);
  begin("outer");
  begin("inner");
  EXPECT(mpitally_region_end("outer"), MPITALLY_ERROR_MISMATCH);
  const char* bad_names[] = {NULL, "", too_long};
  for (int at = 0; at < 3; ++at) {
    EXPECT(mpitally_region_begin(bad_names[at]), MPITALLY_ERROR_NAME);
    EXPECT(mpitally_region_end(bad_names[at]), MPITALLY_ERROR_NAME);
  }
  end("inner");
  end("outer");
  touch_in("after", 100);
  begin("left open");
  touch(100);
}

static long resident_kilobytes(void) {
  long kilobytes = -1;
  char line[256];
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  while (fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, "Rss:", 4) == 0) kilobytes = atol(line + 4);
  }
  fclose(file);
  return kilobytes;
}

static void repeat_pairs(long pairs) {
  for (long pair = 0; pair < pairs; pair += 2) {
    begin("step");
    begin("part");
    end("part");
    end("step");
  }
}

/* Prints by how many kilobytes its memory grew after the first 1,000 pairs. */
static void repeats(void) {
  repeat_pairs(1000);
  resident_kilobytes();
  const long before = resident_kilobytes();
  repeat_pairs(numbers[0] - 1000);
  printf("%ld\n", resident_kilobytes() - before);
}

/* numbers: for how many milliseconds. */
static void asleep(void) {
  begin("asleep");
  for (long left = numbers[0]; left > 0; left -= 10) usleep(10000);
  end("asleep");
}

/* Prints one half in its locale. */
static void wandering(void) {
  touch_in("été/\"hiver\", 冬", 100);
  EXPECT(chdir("/"), 0);
  if (rank == 0) printf("%.1f\n", 0.5);
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"pages", pages},     {"recursion", recursion}, {"threads", threads},
                {"names", names},     {"mistakes", mistakes},   {"repeats", repeats},
                {"outside", barrier}, {"wandering", wandering}, {"asleep", asleep}};
  for (int at = 2; at < argc && at < 4; ++at) numbers[at - 2] = atol(argv[at]);
  const int outside = strcmp(argv[1], "outside") == 0;
  if (strcmp(argv[1], "wandering") == 0) {
    setlocale(LC_ALL, "");
    EXPECT(chdir("elsewhere"), 0);
  }
  if (outside) {
    touch_in("before", 100);
    begin("whole");
  }
#ifndef SERIAL
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  for (size_t at = 0; at < sizeof scenes / sizeof *scenes; ++at) {
    if (strcmp(argv[1], scenes[at].name) == 0) scenes[at].play();
  }
#ifndef SERIAL
  MPI_Finalize();
#endif
  if (outside) {
    end("whole");
    touch_in("after", 100);
  }
  return 0;
}
