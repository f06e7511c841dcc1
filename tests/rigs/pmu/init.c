/* The emulated machine's only process. Each line of /jobs is "PARANOID USER PROGRAM SCENARIO". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <unistd.h>

static void set_kernel(const char* path, int value) {
  FILE* file = fopen(path, "w");
  if (file == NULL) return;
  fprintf(file, "%d\n", value);
  fclose(file);
}

int main(void) {
  char program[256], scenario[256];
  int paranoid = 0, user = 0;
  mount("proc", "/proc", "proc", 0, NULL);
  mount("sysfs", "/sys", "sysfs", 0, NULL);
  mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
  set_kernel("/proc/sys/kernel/perf_user_access", 1);
  setenv("PMU_IS_EMULATED", "1", 1);
  setvbuf(stdout, NULL, _IONBF, 0);
  FILE* jobs = fopen("/jobs", "re");
  setvbuf(jobs, NULL, _IONBF, 0);
  while (fscanf(jobs, "%d %d %255s %255s", &paranoid, &user, program, scenario) == 4) {
    int status = -1;
    set_kernel("/proc/sys/kernel/perf_event_paranoid", paranoid);
    printf("<job>\n");
    const pid_t child = fork();
    if (child == 0) {
      if (setgid(user) == 0 && setuid(user) == 0) execl(program, program, scenario, NULL);
      _exit(126);
    }
    waitpid(child, &status, 0);
    printf("</job status=%d>\n", status);
  }
  return reboot(RB_POWER_OFF);
}
