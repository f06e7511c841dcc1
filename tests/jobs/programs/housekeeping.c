/* housekeeping NAME: a program with regions that minds its own descriptors, children or threads. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

enum { most = 100 };

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "not so: %s\n", what);
  _exit(1);
}

/* The sleep makes even the task clock ask the kernel. */
static void* region(void* name) {
  mpitally_region_begin(name);
  usleep(1000);
  mpitally_region_end(name);
  return NULL;
}

static int list_descriptors(int* numbers) {
  int count = 0;
  DIR* folder = opendir("/proc/self/fd");
  for (struct dirent* entry; count < most && (entry = readdir(folder));) {
    const int number = atoi(entry->d_name);
    if (number > 2 && number != dirfd(folder)) numbers[count++] = number;
  }
  closedir(folder);
  return count;
}

static void close_all(void) {
  int numbers[most];
  for (int count = list_descriptors(numbers); count > 0;) close(numbers[--count]);
}

/* What is read from a pipe cannot be put back. */
static void reuse_low_numbers(void) {
  int pipes[most][2];
  char bytes[256] = {0};
  region("before");
  close_all();
  for (int at = 0; at < most; ++at) {
    require(pipe(pipes[at]) == 0 && write(pipes[at][1], bytes, 200) == 200, "a pipe is filled");
    close(pipes[at][1]);
  }
  region("after");
  for (int at = 0; at < most; ++at)
    require(read(pipes[at][0], bytes, sizeof bytes) == 200, "a pipe keeps its bytes");
}

static int taken[most], taken_count, file;

static void require_files_intact(void) {
  require(lseek(file, 0, SEEK_CUR) == 0, "the file keeps its position");
  for (int at = 0; at < taken_count; ++at)
    require(fcntl(taken[at], F_GETFD) == 0, "the file stays open");
}

static void* take_our_numbers(void* unused) {
  region("before");
  taken_count = list_descriptors(taken);
  require(taken_count >= 3, "the profiler has descriptors");
  file = open("/proc/self/exe", O_RDONLY);
  for (int at = 0; at < taken_count; ++at) dup2(file, taken[at]);
  region("after");
  require_files_intact();
  const pid_t child = fork();
  if (child == 0) {
    require_files_intact();
    _exit(0);
  }
  int status;
  require(waitpid(child, &status, 0) == child && status == 0, "a child keeps the files");
  return NULL;
}

static void* with_cancellation_pending(void* reached) {
  pthread_cancel(pthread_self());
  mpitally_region_begin("cancelled");
  mpitally_region_end("cancelled");
  ++*(int*)reached;
  /* The second thread ends with its cancellation still pending. */
  if (*(int*)reached == 1) pthread_testcancel();
  return NULL;
}

static void* in_thread(void* (*body)(void*), void* argument) {
  pthread_t thread;
  void* result;
  pthread_create(&thread, NULL, body, argument);
  pthread_join(thread, &result);
  return result;
}

/* As old programs do, it gives select its limit and a set that is far smaller. */
static void select_up_to_limit(void) {
  static fd_set sets[32];
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 4096;
  require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "the limit is raised");
  region("first");
  memset(sets + 1, 0xff, sizeof sets - sizeof *sets);
  require(select(getdtablesize(), sets, NULL, NULL, &(struct timeval){0}) == 0, "select works");
  require(FD_ISSET(0, sets + 1), "what follows the set is intact");
}

static void on_child(int number) {
  _exit(2);
}

int main(int argc, char** argv) {
  if (!strcmp(argv[1], "closefrom")) reuse_low_numbers();
  if (!strcmp(argv[1], "select")) select_up_to_limit();
  if (!strcmp(argv[1], "dup2")) {
    in_thread(take_our_numbers, NULL);
    require_files_intact();
  }
  if (!strcmp(argv[1], "children")) {
    signal(SIGCHLD, on_child);
    region("first");
    require(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD, "there is no child");
  }
  if (!strcmp(argv[1], "cancel")) {
    int reached = 0;
    require(in_thread(with_cancellation_pending, &reached) == PTHREAD_CANCELED, "it is cancelled");
    require(in_thread(with_cancellation_pending, &reached) == NULL, "it returns");
    require(reached == 2, "both threads get past their regions");
  }
  return 0;
}
