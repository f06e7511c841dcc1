/* papi_walk SEED STEPS: prints the results of a random sequence of calls. It compiles against any
 * PAPI, so that two can be compared. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#define SETS 3
#define EVENTS 4
#define SHOW(call) printf("set %d, event %d: %s = %d\n", slot, event, #call, call)

static unsigned long long random_state;

static int draw(int choices) {
  random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (int)((random_state >> 33) % (unsigned)choices);
}

static int state_of(int set) {
  int state = 0;
  const int status = PAPI_state(set, &state);
  return status == PAPI_OK ? state : status;
}

static int listed(int set, int room) {
  int codes[EVENTS];
  const int status = PAPI_list_events(set, codes, &room);
  return status == PAPI_OK ? room : status;
}

/* PAPI 7.2.0 crashes on removing an event from a set that has no component. */
static int may_remove(int set) {
  return PAPI_get_eventset_component(set) != PAPI_ENOCMP;
}

static void step(int* sets, int* codes) {
  const int slot = draw(SETS), event = draw(EVENTS), set = sets[slot], code = codes[event];
  long long values[EVENTS] = {0}, cycles = 0;
  long long* const output = draw(8) == 0 ? NULL : values;
  /* clang-format off */
  switch (draw(26)) {
    case 0: case 1: SHOW(PAPI_create_eventset(&sets[slot])); break;
    case 2: case 3: SHOW(PAPI_add_event(set, code)); break;
    case 4: SHOW(PAPI_add_events(set, codes, event)); break;
    case 5: if (may_remove(set)) SHOW(PAPI_remove_event(set, code)); break;
    case 6: case 7: SHOW(PAPI_start(set)); break;
    case 8: case 9: case 10: SHOW(PAPI_stop(set, output)); break;
    case 11: SHOW(PAPI_read(set, output)); break;
    case 12: SHOW(PAPI_accum(set, output)); break;
    case 13: SHOW(PAPI_reset(set)); break;
    case 14: SHOW(PAPI_cleanup_eventset(set)); break;
    case 15: SHOW(PAPI_destroy_eventset(&sets[slot])); break;
    case 16: SHOW(PAPI_assign_eventset_component(set, 0)); break;
    case 17: SHOW(PAPI_num_events(set)); break;
    case 18: SHOW(state_of(set)); break;
    case 19: SHOW(listed(set, EVENTS - 1)); break;
    case 20: SHOW(PAPI_detach(set)); break;
    case 21: SHOW(PAPI_read_ts(set, output, &cycles)); break;
    case 22: SHOW(PAPI_get_multiplex(set)); break;
    case 23: SHOW(PAPI_get_eventset_component(set)); break;
    case 24: if (may_remove(set)) SHOW(PAPI_remove_events(set, codes, event)); break;
    default: SHOW(PAPI_query_event(code)); break;
  }
  /* clang-format on */
}

int main(int argc, char** argv) {
  const char* names[] = {"perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MINOR-FAULTS"};
  int sets[SETS] = {PAPI_NULL, PAPI_NULL, PAPI_NULL};
  int codes[EVENTS] = {0, 0, 0, 12345};
  if (argc != 3 || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) return 2;
  for (int index = 0; index < 3; ++index) {
    if (PAPI_event_name_to_code(names[index], &codes[index]) != PAPI_OK) return 77;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  random_state = strtoull(argv[1], NULL, 10);
  for (int left = atoi(argv[2]); left > 0; --left) step(sets, codes);
  return 0;
}
