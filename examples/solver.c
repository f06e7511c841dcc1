/* Solves Poisson's equation on a square by conjugate gradients, with the five-point stencil. Each
 * rank has a band of rows, and exchanges its edge rows with its neighbours at every step.
 *
 *     mpicc -O2 -g solver.c -o solver -lm $(pkg-config --cflags --libs mpitally-openmpi)
 *     mpirun -n 2 ./solver [SIZE]
 */
#include <math.h>
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <stdio.h>
#include <stdlib.h>

/* A rank's part of the grid. Its vectors have a border one point wide: zero at the edge of the
 * square, and a copy of the neighbour's row elsewhere. */
typedef struct {
  int first_row, rows, columns;
  int above, below;
} Band;

static size_t at(const Band* band, int row, int column) {
  return (size_t)row * (band->columns + 2) + column;
}

static double* new_vector(const Band* band) {
  double* vector = calloc(at(band, band->rows + 2, 0), sizeof *vector);
  if (vector == NULL) {
    fprintf(stderr, "solver: out of memory\n");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return vector;
}

static void exchange_halo(const Band* band, double* x) {
  mpitally_region_begin("halo");
  const int count = band->columns;
  MPI_Request requests[4];
  MPI_Irecv(x + at(band, 0, 1), count, MPI_DOUBLE, band->above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(x + at(band, band->rows + 1, 1), count, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD,
            &requests[1]);
  MPI_Isend(x + at(band, 1, 1), count, MPI_DOUBLE, band->above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(x + at(band, band->rows, 1), count, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD,
            &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  mpitally_region_end("halo");
}

/* y = A x */
static void multiply(const Band* band, double* x, double* y) {
  mpitally_region_begin("multiply");
  exchange_halo(band, x);
  mpitally_region_begin("stencil");
  const size_t row_length = at(band, 1, 0);
  for (int row = 1; row <= band->rows; ++row) {
    for (size_t i = at(band, row, 1); i <= at(band, row, band->columns); ++i) {
      y[i] = 4 * x[i] - x[i - 1] - x[i + 1] - x[i - row_length] - x[i + row_length];
    }
  }
  mpitally_region_end("stencil");
  mpitally_region_end("multiply");
}

static double dot(const Band* band, const double* x, const double* y) {
  mpitally_region_begin("dot");
  double sum = 0;
  for (size_t i = at(band, 1, 0); i < at(band, band->rows + 1, 0); ++i) sum += x[i] * y[i];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  mpitally_region_end("dot");
  return sum;
}

/* y = a x + b y */
static void update(const Band* band, double a, const double* x, double b, double* y) {
  mpitally_region_begin("update");
  for (size_t i = at(band, 1, 0); i < at(band, band->rows + 1, 0); ++i) y[i] = a * x[i] + b * y[i];
  mpitally_region_end("update");
}

/* Solves A x = b from x = 0, leaves the residual in b, and returns the number of steps. */
static int solve(const Band* band, double* x, double* b) {
  mpitally_region_begin("solve");
  double* direction = new_vector(band);
  double* product = new_vector(band);
  double squared = dot(band, b, b);
  const double goal = 1e-20 * squared;
  double previous = squared;
  int steps = 0;
  for (; squared > goal; ++steps) {
    update(band, 1, b, squared / previous, direction);
    multiply(band, direction, product);
    const double length = squared / dot(band, direction, product);
    update(band, length, direction, 1, x);
    update(band, -length, product, 1, b);
    previous = squared;
    squared = dot(band, b, b);
  }
  free(direction);
  free(product);
  mpitally_region_end("solve");
  return steps;
}

/* The problem is made from a known solution, so the answer can be checked. */
static void make_problem(const Band* band, double* solution, double* b) {
  mpitally_region_begin("set-up");
  for (int row = 1; row <= band->rows; ++row) {
    for (int column = 1; column <= band->columns; ++column) {
      const double u = (band->first_row + row) / (band->columns + 1.0);
      const double v = column / (band->columns + 1.0);
      solution[at(band, row, column)] = u * (1 - u) * v * (1 - v) * exp(3 * u * v);
    }
  }
  multiply(band, solution, b);
  mpitally_region_end("set-up");
}

static double relative_error(const Band* band, double* x, const double* solution) {
  mpitally_region_begin("check");
  update(band, -1, solution, 1, x);
  const double error = sqrt(dot(band, x, x) / dot(band, solution, solution));
  mpitally_region_end("check");
  return error;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char* rest = "";
  const long size = argc > 1 ? strtol(argv[1], &rest, 10) : 700;
  if (argc > 2 || *rest != '\0' || size < ranks || size > 1000000) {
    if (rank == 0) fprintf(stderr, "usage: solver [SIZE], from the number of ranks to a million\n");
    MPI_Finalize();
    return 2;
  }

  const int first_row = (int)(size * rank / ranks);
  const Band band = {.first_row = first_row,
                     .rows = (int)(size * (rank + 1) / ranks) - first_row,
                     .columns = (int)size,
                     .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                     .below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL};
  double* solution = new_vector(&band);
  double* b = new_vector(&band);
  double* x = new_vector(&band);
  make_problem(&band, solution, b);
  const int steps = solve(&band, x, b);
  const double error = relative_error(&band, x, solution);
  if (rank == 0) printf("%ld x %ld points, %d steps, error %.1e\n", size, size, steps, error);

  free(solution);
  free(b);
  free(x);
  MPI_Finalize();
  return error < 1e-6 ? 0 : 1;
}
