// mpitally-collector node|root: started by a rank or by `mpitally run`, with its socket as
// descriptor 3.
#include <fcntl.h>
#include <malloc.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "collector/log/cause.hpp"
#include "collector/log/log.hpp"
#include "collector/node/node_collector.hpp"
#include "collector/root/outside_service.hpp"
#include "libcore/system/high_descriptor.hpp"
#include "libcore/system/host_name.hpp"

namespace {

using namespace mpitally;

// Tells whoever waits for this collector why it ends. With a signal's name, it must not allocate.
std::function<void(const char* cause, bool may_allocate)> last_word;

constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGXCPU};

const char* cause_of_signal(int number) {
  return number == SIGXCPU   ? "it reached the limit on CPU time (ulimit -t)"
         : number == SIGBUS  ? "it crashed with SIGBUS"
         : number == SIGSEGV ? "it crashed with SIGSEGV"
         : number == SIGABRT ? "it aborted"
                             : "it crashed with SIGILL or SIGFPE";
}

void on_fatal_signal(int number) {
  const char* cause = cause_of_signal(number);
  ::dprintf(STDERR_FILENO, "failed: %s\n", cause);
  if (last_word) last_word(cause, false);
  ::raise(number);
}

void set_up_signals() {
  // Schedulers send these to all of a job's processes. A collector ends when its ranks have.
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGCHLD})
    std::signal(number, SIG_IGN);
  struct sigaction fatal {};
  fatal.sa_handler = on_fatal_signal;
  fatal.sa_flags = SA_RESETHAND;
  for (const int number : fatal_signals) ::sigaction(number, &fatal, nullptr);
}

// Until now, standard error led to mpitally-detach, which takes its closing for a good start.
// Returns why there is no log, if one was asked for.
std::string open_log(std::string_view role) {
  ::dup2(STDOUT_FILENO, STDERR_FILENO);
  const auto folder = variable("MPITALLY_LOG");
  if (!folder) return "";
  std::error_code error;
  std::filesystem::create_directories(*folder, error);
  // Each container may have a process of this number.
  const std::string path = fmt::format("{}/mpitally-{}-{}-{}-{:04x}.log", *folder, role,
                                       host_name(), ::getpid(), random_id().bits >> 48);
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file) {
    return fmt::format("No log is kept, since {} cannot be written: {}.", *folder,
                       (error ? error : std::error_code(errno, std::generic_category())).message());
  }
  ::dup2(file.get(), STDERR_FILENO);
  log_line("mpitally {} starts a {} collector", MPITALLY_VERSION, role);
  return "";
}

template <class Collector>
int serve(EventLoop& loop, Collector& collector) {
  // Freed when memory runs out, so that there is enough to say so. It must not go back to the
  // kernel then: the pieces are too small to be mapped alone, and the last keeps the heap's top.
  std::array<std::vector<char>, 17> reserve;
  for (std::vector<char>& piece : reserve) piece.reserve(64 << 10);
  last_word = [&](const char* cause, bool may_allocate) { collector.fail(cause, may_allocate); };
  int code = 0;
  try {
    loop.run();
    log_line("finished");
  } catch (const std::exception& error) {
    for (std::size_t piece = 0; piece + 1 < reserve.size(); ++piece)
      reserve[piece] = std::vector<char>();
    collector.fail(cause_of(error), true);
    log_line("failed: {}", cause_of(error));
    code = 1;
  }
  last_word = nullptr;
  return code;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role != "node" && role != "root") {
    std::fputs("mpitally-collector is started by mpitally itself; see 'mpitally --help'\n", stderr);
    return 2;
  }
  set_up_signals();
  // An arena for each thread would take 64 MB each of what `ulimit -v` allows.
  ::mallopt(M_ARENA_MAX, 1);
  grow_descriptor_table(1 << 14);
  try {
    EventLoop loop;
    if (role == "root") {
      OutsideService service(loop, FileDescriptor(3));
      open_log(role);
      return serve(loop, service);
    }
    NodeCollector collector(loop, FileDescriptor(3));
    const Subscription warning = loop.on_signal(SIGTERM, [&] { collector.prepare_for_kill(); });
    for (const int number : fatal_signals) collector.foresee_failure(cause_of_signal(number));
    collector.remark(open_log(role));
    return serve(loop, collector);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", cause_of(error));
    return 1;
  }
}
