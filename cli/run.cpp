#include "cli/launch/job.hpp"
#include "cli/launch_options.hpp"

namespace mpitally::cli {

int run_command(const Arguments& arguments) {
  Options options("mpitally run [OPTION]... -- LAUNCHER... PROGRAM [ARGUMENT]...",
                  "Profiles a job under mpirun, mpiexec or srun, whether or not its program was\n"
                  "relinked. Returns the launcher's exit code.",
                  "mpitally run -o app.h5 -- mpirun -n 4 ./app input.dat");
  const auto launch = parse_launch(options, arguments);
  return launch ? launch::run_job(*launch) : 0;
}

}  // namespace mpitally::cli
