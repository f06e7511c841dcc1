// A rank does not wait for its collector, which may be slow to start on a busy machine, nor does a
// new thread wait to be sampled. Programs that plant CPU times do. This compiles as C++ too.
#include "await_collector.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Counts the lines of /proc/PID/NAME that hold `text`, and copies the last into `found` if given.
static int count_lines(int pid, const char* name, const char* text, char* found) {
  char line[512];
  int count = 0;
  snprintf(line, sizeof line, "/proc/%d/%s", pid, name);
  FILE* file = fopen(line, "r");
  if (file == NULL) return 0;
  while (fgets(line, sizeof line, file) != NULL) {
    if (strstr(line, text) == NULL) continue;
    ++count;
    if (found != NULL) memcpy(found, line, sizeof line);
  }
  fclose(file);
  return count;
}

static unsigned long segment_inode(void) {
  char line[512] = "";
  unsigned long inode = 0;
  count_lines(getpid(), "maps", "memfd:mpitally", line);
  sscanf(line, "%*s %*s %*s %*s %lu", &inode);
  return inode;
}

// The collector that has mapped this rank's segment, or 0.
static int find_collector(void) {
  char inode[32];
  int found = 0;
  snprintf(inode, sizeof inode, " %lu ", segment_inode());
  DIR* processes = opendir("/proc");
  for (struct dirent* entry; found == 0 && (entry = readdir(processes)) != NULL;) {
    const int pid = atoi(entry->d_name);
    if (pid > 0 && count_lines(pid, "comm", "mpitally-coll", NULL) > 0 &&
        count_lines(pid, "maps", inode, NULL) > 0)
      found = pid;
  }
  closedir(processes);
  return found;
}

// One of its threads maps the segment, and then wakes another to read symbols and open the rings.
static int is_asleep(int collector) {
  char name[300];
  snprintf(name, sizeof name, "/proc/%d/task", collector);
  DIR* threads = opendir(name);
  if (threads == NULL) return 0;
  int awake = 0;
  for (struct dirent* entry; (entry = readdir(threads)) != NULL;) {
    snprintf(name, sizeof name, "task/%s/status", entry->d_name);
    awake += entry->d_name[0] != '.' && count_lines(collector, name, "S (sleeping)", NULL) == 0;
  }
  closedir(threads);
  return awake == 0;
}

int await_collector(void) {
  static int collector;
  do {
    usleep(100000);
    if (collector == 0) collector = find_collector();
  } while (collector == 0 || !is_asleep(collector));
  return count_lines(collector, "maps", "[perf_event]", NULL);
}
