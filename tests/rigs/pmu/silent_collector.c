/* Stands where the collector would be started, which needs libraries that the emulated machine
 * lacks. It only lets a rank connect; the tests read the rank's records themselves. */
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
  const int listener = 3;
  char message[256];
  if (fork() != 0) return 0;
  alarm(120);
  int rank = -1;
  while (rank < 0) {
    usleep(1000);
    rank = accept(listener, NULL, NULL);
  }
  while (read(rank, message, sizeof message) > 0) {
  }
  return 0;
}
