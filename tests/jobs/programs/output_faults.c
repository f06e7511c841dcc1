/* output_faults FAULT slow|fixed STEPS [SECONDS]: a solver with one habit of I/O, or without it.
 * It goes on after STEPS until SECONDS have passed, and prints its time. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define APART __attribute__((noinline))

enum { cells = 8192 };
static double field[cells];
static char image[8 << 20];
static int rank, fixed;

APART static void solve(void) {
  for (int sweep = 0; sweep < 60; ++sweep) {
    for (int at = 1; at < cells; ++at) field[at] = 0.5 * field[at - 1] + 0.3 * field[at] + 0.1 * at;
  }
}

static const char* named(const char* stem, int number) {
  static char name[64];
  sprintf(name, "%s_%d_%05d.dat", stem, rank, number);
  return name;
}

static int create(const char* stem, int number) {
  const int file = open(named(stem, number), O_CREAT | O_RDWR, 0600);
  MUST(file >= 0);
  return file;
}

APART static void many_files(int step) {
  for (int part = 0; part < 100 && (!fixed || step == 0); ++part) {
    const int file = create("field", 100 * step + part);
    MUST(write(file, field, 500) == 500 && close(file) == 0);
  }
}

APART static void scratch(int step) {
  for (int part = 0; part < 200 && !fixed; ++part) {
    const int file = open(rank == 0 ? "scratch.a" : "scratch.b", O_CREAT | O_WRONLY, 0600);
    MUST(write(file, field, 4000 + step) > 0 && close(file) == 0);
    MUST(unlink(rank == 0 ? "scratch.a" : "scratch.b") == 0);
  }
}

APART static void small_writes(int step) {
  static int file;
  if (step == 0) file = create("values", 0);
  const int size = fixed ? sizeof field : 16;
  for (size_t at = 0; at < sizeof field; at += size)
    MUST(write(file, (char*)field + at, size) == size);
}

/* It opens the file itself. A busy disk can make the open take longer than all the writes, and the
 * file's stack is to be this function in either case. */
APART static void too_often(int step) {
  static int file;
  if (step == 0) file = open(named("restart", 0), O_CREAT | O_RDWR, 0600);
  for (int part = 0; part < 4 && (!fixed || step == 0); ++part)
    MUST(pwrite(file, image, sizeof image, 0) == sizeof image);
}

APART static void one_writer(int step) {
  if (rank == 0) too_often(step);
}

APART static void tiny_mpi_io(int step) {
  static MPI_File file;
  if (step == 0) {
    MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
  }
  const int count = fixed ? cells : 4;
  for (int at = 0; at < cells; at += count)
    MPI_File_write_at(file, 8 * (rank * cells + at), field + at, count, MPI_DOUBLE,
                      MPI_STATUS_IGNORE);
}

APART static void printing(int step) {
  static FILE* text;
  if (step == 0) text = fdopen(create("table", 0), "w");
  if (fixed) MUST(fwrite(field, sizeof field, 1, text) == 1);
  for (int at = 0; at < cells && !fixed; ++at)
    fprintf(text, "%d %.15e %g\n", at, field[at], 0.1 * at);
}

APART static void parsing(int step) {
  static FILE* text;
  if (step == 0) {
    text = fdopen(create("input", 0), "w+");
    for (int at = 0; at < cells; ++at) fprintf(text, "%.15e\n", field[at]);
  }
  for (int pass = 0; pass < 3 && (!fixed || step == 0); ++pass) {
    rewind(text);
    for (int at = 0; at < cells; ++at) MUST(fscanf(text, "%lf", field + at) == 1);
  }
}

/* Reads its input, and logs a line at each step. */
APART static void healthy(int step) {
  if (step == 0) {
    const int file = create("input", 0);
    MUST(ftruncate(file, sizeof image) == 0 && read(file, image, sizeof image) > 0);
  }
  if (rank == 0) MUST(fprintf(stderr, "step %d: %g\n", step, field[9]) > 0);
}

static int is_before(double end) {
  int is_early = MPI_Wtime() < end;
  MPI_Bcast(&is_early, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return is_early;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fixed = strcmp(argv[2], "fixed") == 0;
  void (*output)(int) = healthy;
#define CHOOSE(name) output = strcmp(argv[1], #name) == 0 ? name : output
  CHOOSE(many_files), CHOOSE(scratch), CHOOSE(small_writes), CHOOSE(too_often), CHOOSE(one_writer);
  CHOOSE(tiny_mpi_io), CHOOSE(printing), CHOOSE(parsing);
  const double began = MPI_Wtime();
  for (int step = 0; step < atoi(argv[3]) || (argc > 4 && is_before(began + atof(argv[4])));
       ++step) {
    solve();
    output(step);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MUST(write(create("result", 0), image, sizeof image) == sizeof image);
  if (rank == 0) printf("%f\n", MPI_Wtime() - began);
  return MPI_Finalize();
}
