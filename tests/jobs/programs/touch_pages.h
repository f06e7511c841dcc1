#include <sys/mman.h>
#include <unistd.h>

/* Causes exactly that many page faults. */
static inline void touch_pages(long pages) {
  const long size = sysconf(_SC_PAGESIZE);
  volatile char* memory =
      (char*)mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, pages * size, MADV_NOHUGEPAGE);
  for (long page = 0; page < pages; ++page) memory[page * size] = 1;
  munmap((void*)memory, pages * size);
}
