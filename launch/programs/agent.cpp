// mpitally-agent PROGRAM ARGUMENT...: what `mpitally exec` does, as the fork agent of `mpitally
// run`. It is a program of its own so that no rank waits for the libraries of the other commands.
#include <exception>

#include "launch/rank.hpp"

int main(int argc, char** argv) try {
  using namespace mpitally::launch;
  if (argc < 2) {
    say("mpitally-agent is started by 'mpitally run'; see 'mpitally exec --help'");
    return 2;
  }
  make_paths_absolute();
  return become_rank({Words(argv + 1, argv + argc), own_variables()});
} catch (const std::exception& error) {
  mpitally::launch::say(error.what());
  return 1;
}
