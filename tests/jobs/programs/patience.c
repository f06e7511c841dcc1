/* patience SCENE: jobs that look stuck. Each goes on until a file named SCENE.go appears.
 *
 * Ranks nap while they wait in MPI, so that many of these can share a small machine. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank;
static const char* scene;

/* Takes the place of the C library's, which Open MPI calls as it waits. */
int sched_yield(void) {
  return usleep(5000);
}

static int is_told_to_go(void) {
  char name[64];
  snprintf(name, sizeof name, "%s.go", scene);
  return access(name, F_OK) == 0;
}

static void work_until_told(void) {
  while (!is_told_to_go()) usleep(20000);
}

/* A file system that takes its time. */
int fsync(int descriptor) {
  (void)descriptor;
  work_until_told();
  return 0;
}

static void* receive_from_partner(void* result) {
  MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return result;
}

/* Without the work and the message that follows it, the two listeners are truly deadlocked. */
static void listen(int works) {
  pthread_t listener;
  pthread_create(&listener, NULL, receive_from_partner, NULL);
  if (works) {
    work_until_told();
    MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 5, MPI_COMM_WORLD);
  }
  pthread_join(listener, NULL);
}

static void* work_and_send(void* result) {
  work_until_told();
  MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 5, MPI_COMM_WORLD);
  return result;
}

static void* work(void* result) {
  work_until_told();
  return result;
}

/* The main thread listens, and the other is unknown to the profiler until it sends. */
static void listen_beside(void* (*job)(void*)) {
  pthread_t worker;
  pthread_create(&worker, NULL, job, NULL);
  receive_from_partner(NULL);
  pthread_join(worker, NULL);
}

static void checkpoint(void) {
  if (rank == 0) {
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "state", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write(file, scene, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_close(&file);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

static int clean_up(MPI_Comm communicator, int key, void* value, void* extra) {
  (void)communicator, (void)key, (void)value, (void)extra;
  work_until_told();
  return MPI_Send(NULL, 0, MPI_BYTE, 1, 5, MPI_COMM_WORLD);
}

/* Rank 0 sends its last message from within MPI_Finalize, as libraries may. */
static void send_at_finalize(void) {
  int key;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
  if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 1) receive_from_partner(NULL);
}

/* Even steps, which the test suspends. */
static void step(void) {
  for (int over = 0; !over;) {
    mpitally_region_begin("step");
    usleep(20000);
    over = is_told_to_go();
    MPI_Allreduce(MPI_IN_PLACE, &over, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    mpitally_region_end("step");
  }
}

int main(int argc, char** argv) {
  int level;
  scene = argv[1];
  const int threaded = strstr(scene, "listeners") != NULL;
  MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(scene, "main_listeners") == 0) {
    listen_beside(work_and_send);
  } else if (strcmp(scene, "funneled") == 0) {
    listen_beside(work);
  } else if (threaded) {
    listen(strcmp(scene, "joined_listeners") != 0);
  } else if (strcmp(scene, "checkpoint") == 0) {
    checkpoint();
  } else if (strcmp(scene, "clean_up") == 0) {
    send_at_finalize();
  } else {
    step();
  }
  return MPI_Finalize();
}
