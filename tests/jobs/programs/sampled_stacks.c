// Spends known times under known callers. The first argument says which; see `main`.
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "await_collector.h"
#include "hot_spin.h"

#define KEPT __attribute__((noinline, noclone))
// Keeps the call before it from becoming a jump, and the array on the stack.
#define AFTERWARDS(array) __asm__ volatile("" : : "r"(array) : "memory")

KEPT void relax(double seconds) {
  SPIN(seconds);
}

KEPT void wrapper(double seconds) {
  relax(seconds);
  AFTERWARDS(0);
}

KEPT void pressure(void) {
  wrapper(0.06);
  AFTERWARDS(0);
}

static inline __attribute__((always_inline)) void transport(void) {
  wrapper(0.03);
}

KEPT void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  if (depth == 0) relax(0.2);
  AFTERWARDS(0);
}

static void on_signal(int number) {
  relax(0.1);
  AFTERWARDS(number);
}

KEPT void interrupted(void) {
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  AFTERWARDS(0);
}

KEPT void* worker(void* sampled) {
  while (await_collector() <= *(int*)sampled) continue;
  relax(0.2);
  return NULL;
}

KEPT void large_frame(void) {
  char array[40000];
  memset(array, 0, sizeof array);  // the kernel copies only pages that are in use
  relax(0.5);
  AFTERWARDS(array);
}

KEPT void huge_frame(void) {
  char array[200000];
  relax(0.3);
  AFTERWARDS(array);
}

KEPT void smashing(void) {
  void* volatile* return_address = (void**)__builtin_frame_address(0) + 1;
  void* saved = *return_address;
  *return_address = (char*)pressure + 1;
  relax(0.2);
  *return_address = saved;
}

// A loop with neither unwind data nor a frame.
KEPT void generating(void) {
#ifdef __x86_64__
  const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
  const unsigned code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  __builtin___clear_cache(page, page + sizeof code);
  for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;) ((void (*)(long))page)(1000000);
}

KEPT void faulting(double seconds) {
  const size_t bytes = 4 << 20;
  for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    volatile char* memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void*)memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += 4096) memory[at] = 1;
    munmap((void*)memory, bytes);
  }
}

/* The reads are short, so that dozens of samples fall just as one returns. */
KEPT void reading(double seconds) {
  static char bytes[192];
  const int file = open("/dev/urandom", O_RDONLY);
  for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (int turn = 0; turn < 100; ++turn) AFTERWARDS(read(file, bytes, sizeof bytes));
  }
  close(file);
}

static void* await_aside(void* sampled) {
  *(int*)sampled = await_collector();
  return NULL;
}

int main(int argc, char** argv) {
  const char* mode = argv[1];
  MPI_Init(&argc, &argv);
  int sampled = 0;
  if (strcmp(mode, "kernel") == 0) {
    /* Waiting makes system calls, which would share in this thread's time in the kernel. */
    pthread_t waiting;
    pthread_create(&waiting, NULL, await_aside, &sampled);
    pthread_join(waiting, NULL);
  } else {
    sampled = await_collector();
  }
  if (strcmp(mode, "solvers") == 0 || strcmp(mode, "broken") == 0) {
    /* The first samples make the collector read symbols, and meanwhile the small first ring fills.
       The sample that stands in for the lost ones may be of another function. */
    SPIN(0.04);
    await_collector();
  }
  if (strcmp(mode, "solvers") == 0) {
    for (int step = 0; step < 10; ++step) {
      pressure();
      transport();
    }
  } else if (strcmp(mode, "shapes") == 0) {
    descend(20);
    interrupted();
    pthread_t thread;
    pthread_create(&thread, NULL, worker, &sampled);
    pthread_join(thread, NULL);
  } else if (strcmp(mode, "frames") == 0) {
    large_frame();
    huge_frame();
  } else if (strcmp(mode, "broken") == 0) {
    smashing();
    generating();
  } else {
    faulting(0.5);
    relax(0.3);
    reading(0.5);
    relax(0.05);
  }
  MPI_Finalize();
  return 0;
}
