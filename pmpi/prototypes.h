/* Preprocessed for generate.py: every function that the MPI declares. */

/* Open MPI still exports what MPI 3 removed, and old programs call it. */
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#include <mpi.h>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
