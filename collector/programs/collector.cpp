// mpitally-collector node|root: started by a rank or by `mpitally run`, with its socket as
// descriptor 3.
#include <csignal>
#include <cstdio>
#include <string_view>

#include "collector/node/node_collector.hpp"
#include "collector/root/outside_service.hpp"

int main(int argc, char** argv) {
  using namespace mpitally;
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role != "node" && role != "root") {
    std::fputs("mpitally-collector is started by mpitally itself; see 'mpitally --help'\n", stderr);
    return 2;
  }
  // Schedulers send these to all of a job's processes. A collector ends when its ranks have.
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ})
    std::signal(number, SIG_IGN);
  try {
    EventLoop loop;
    if (role == "root") {
      const OutsideService service(loop, FileDescriptor(3));
      loop.run();
    } else {
      NodeCollector collector(loop, FileDescriptor(3));
      const Subscription warning = loop.on_signal(SIGTERM, [&] { collector.snapshot(); });
      loop.run();
    }
  } catch (const std::exception& error) {
    // Whoever waits for us sees the socket close, and tells the user.
    std::fprintf(stderr, "mpitally-collector: %s\n", error.what());
    return 1;
  }
  return 0;
}
