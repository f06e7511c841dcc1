/* What the PAPI test programs share. Each runs the scenario that its argument names. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "touch_pages.h"

#define BETWEEN(value, least, most) check_between(#value, __LINE__, (value), (least), (most))
#define IS(value, expected) BETWEEN(value, expected, expected)
#define OK(call) IS(call, PAPI_OK)
#define BECAUSE(words) IS(strstr(mpitally_papi_reason(), words) != NULL, 1)

static inline void check_between(const char* text, int line, double value, double least,
                                 double most) {
  /* ThreadSanitizer's shadow memory has page faults of its own. */
  if (least < most && most > 0 && getenv("TSAN_OPTIONS") != NULL) most *= 3;
  if (value >= least && value <= most) return;
  printf("line %d: %s is %.10g, not in [%.10g, %.10g]; last error: %s\n", line, text, value, least,
         most, mpitally_papi_reason());
  exit(1);
}

static inline int set_of(const char* event) {
  int set = PAPI_NULL;
  IS(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
  OK(PAPI_create_eventset(&set));
  OK(event != NULL ? PAPI_add_named_event(set, event) : PAPI_assign_eventset_component(set, 0));
  return set;
}

/* What an attached set counts in a child that does `work(amount)` and ends. */
static inline long long count_in_child(int set, void (*work)(long), long amount) {
  int go[2];
  char byte = 0;
  long long value = 0;
  IS(pipe(go), 0);
  const pid_t child = fork();
  if (child == 0) {
    if (read(go[0], &byte, 1) == 1) work(amount);
    _exit(0);
  }
  OK(PAPI_attach(set, child));
  OK(PAPI_start(set));
  work(3 * amount); /* not the child's, so not counted */
  IS(write(go[1], &byte, 1), 1);
  IS(waitpid(child, NULL, 0), child);
  OK(PAPI_stop(set, &value));
  OK(PAPI_detach(set));
  return value;
}

struct scenario {
  const char* name;
  void (*run)(void);
};

/* The kernel maps a page's neighbours with it, but not across a boundary of 2 MB. In one run of
 * 500, the first use of a constant of this program would add a page fault to an exact count. */
static inline void touch_own_pages(void) {
  const Elf64_Phdr* headers = (const Elf64_Phdr*)getauxval(AT_PHDR);
  /* A static program has no PT_PHDR, and is loaded where it was linked. */
  const size_t base = headers->p_type == PT_PHDR ? (size_t)headers - headers->p_vaddr : 0;
  for (const Elf64_Phdr* part = headers; part < headers + getauxval(AT_PHNUM); ++part) {
    if (part->p_type != PT_LOAD) continue;
    for (size_t at = part->p_vaddr & ~4095UL; at < part->p_vaddr + part->p_filesz; at += 4096)
      (void)*(const volatile char*)(base + at);
  }
}

static inline int run_scenario(const struct scenario* scenarios, int argc, char** argv) {
  touch_own_pages();
  for (; argc == 2 && scenarios->name != NULL; ++scenarios) {
    if (strcmp(scenarios->name, argv[1]) != 0) continue;
    scenarios->run();
    return 0;
  }
  return 2;
}
