/* Distributions compile libpfm.a for executables, where it reaches stdout and stderr by relative
 * addresses. A module cannot offer those for another library's variables, so the linker's --wrap
 * points it at these copies. It writes to them only under LIBPFM_VERBOSE and LIBPFM_DEBUG. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern FILE* __real_stdout;
extern FILE* __real_stderr;
__attribute__((visibility("hidden"))) FILE* __wrap_stdout;
__attribute__((visibility("hidden"))) FILE* __wrap_stderr;

__attribute__((constructor)) static void copy_streams(void) {
  __wrap_stdout = __real_stdout;
  __wrap_stderr = __real_stderr;
}
/* NOLINTEND(bugprone-reserved-identifier) */
