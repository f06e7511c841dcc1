#include "cli/launch/rank.hpp"
#include "cli/launch_options.hpp"

namespace mpitally::cli {

int exec_command(const Arguments& arguments) {
  Options options(
      "LAUNCHER... mpitally exec [OPTION]... PROGRAM [ARGUMENT]...",
      "Runs one rank of an untouched program with the profiler preloaded. It goes between\n"
      "any launcher and the program, which may be a script.",
      "mpirun -n 4 mpitally exec ./app input.dat");
  const auto launch = parse_launch(options, arguments);
  return launch ? launch::become_rank(*launch) : 0;
}

}  // namespace mpitally::cli
