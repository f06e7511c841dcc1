// CUPTI tells us of each call that starts a command, on the program's thread, and later hands over
// buffers of records on any thread. They are read within the program's next call.
#include <mutex>
#include <optional>
#include <utility>

#include "libcore/rank/cuda_probe.hpp"
#include "libcore/rank/interlude.hpp"
#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/session.hpp"
#include "libcore/rank/thread.hpp"
#include "probes/cuda/buffers.hpp"
#include "probes/cuda/commands.hpp"

namespace mpitally::cuda {
namespace {

constexpr Kind recorded_kinds[] = {Kind::kernel, Kind::copy, Kind::peer_copy, Kind::fill};
constexpr std::uint32_t most_functions = 2048;

enum class Role : std::uint8_t { none, waits, starts_command };

// It outlasts `exit`, during which calls still come.
struct Subscription {
  Cupti cupti{};
  void* subscriber = nullptr;
  std::array<Role, most_functions> roles{};
  Buffers buffers;
  std::atomic<std::uint64_t> flushed_ns = 0;
  std::mutex mutex;  // for what follows; CUPTI's thread never takes it
  Commands commands{cupti};
  bool awaits_records = false;  // none has come since the last command was started
};

constinit Subscription* subscription = nullptr;

void give_buffer(std::byte** records, std::size_t* size, std::size_t* most_records) {
  // A forked child reads no records.
  *records = rank::current_session() != nullptr ? subscription->buffers.lend() : nullptr;
  *size = *records != nullptr ? Buffers::bytes : 0;
  *most_records = 0;
}

void take_buffer(void* /*context*/, std::uint32_t /*stream*/, std::byte* records,
                 std::size_t /*size*/, std::size_t used) {
  if (rank::current_session() != nullptr) subscription->buffers.take_back(records, used);
}

void read_buffers(rank::ThreadState& thread) {
  const Cupti& cupti = subscription->cupti;
  Commands& commands = subscription->commands;
  std::size_t dropped = 0;
  cupti.take_dropped(nullptr, 0, &dropped);
  const std::lock_guard lock(subscription->mutex);
  for (const auto& [records, used] : subscription->buffers.take_filled()) {
    subscription->awaits_records = false;
    for (const Record* record = nullptr; cupti.next_record(records.get(), used, &record) == 0;)
      commands.count(thread, *record);
  }
  commands.count_dropped(thread, dropped);
  commands.add_times();
}

// It stands from a command's start until the end of the run has brought its record.
segment::Total& missing_records(rank::Session& session) {
  constexpr auto kind = static_cast<std::size_t>(segment::Incident::cupti_records_missing);
  return session.segment.header().incidents[kind];
}

// By itself CUPTI hands over only full buffers, and a kill would lose the others.
bool is_flush_due() {
  constexpr std::uint64_t pause_ns = 250'000'000;
  const std::uint64_t now = read_nanoseconds(CLOCK_MONOTONIC_COARSE);
  std::uint64_t last = subscription->flushed_ns;
  return now > last + pause_ns && subscription->flushed_ns.compare_exchange_strong(last, now);
}

void begin_command(rank::Session& session, const rank::ThreadState& thread, std::uint32_t call) {
  // What MPI does with the device is a part of its call.
  const bool is_recorded = rank::mode == rank::Mode::recording && !thread.in_call &&
                           session.segment.header().phase.get() == segment::Phase::running;
  const std::lock_guard lock(subscription->mutex);
  subscription->commands.note_call(call, {thread.region->record, is_recorded});
  if (!is_recorded) return;
  subscription->awaits_records = true;
  missing_records(session).set(1);
}

void end_call(rank::ThreadState& thread) {
  const bool flushes = is_flush_due();
  if (!flushes && !subscription->buffers.has_filled()) return;
  const rank::OwnTime own(thread);
  if (flushes) subscription->cupti.flush(0);
  read_buffers(thread);
}

void see_call(void* /*own*/, std::uint32_t domain, std::uint32_t function,
              const DriverCall* call) try {
  rank::Session* session = rank::current_session();
  if (domain != driver_domain || function >= most_functions || session == nullptr) return;
  const rank::Interlude interlude;
  const bool starts_command = subscription->roles[function] == Role::starts_command;
  // A library's watchdog only asks, and is none of the job's working threads.
  rank::ThreadState* thread = starts_command ? rank::adopt_thread() : rank::this_thread;
  if (thread == nullptr) return;
  if (call->has_ended != 0) {
    end_call(*thread);
  } else if (starts_command) {
    begin_command(*session, *thread, call->number);
  }
} catch (...) {
  return;  // out of memory: some commands go uncounted
}

Role role_of(std::string_view function) {
  const auto has = [&](std::string_view part) { return function.find(part) != function.npos; };
  if (has("HostFunc")) return Role::none;
  if (has("Launch") || has("cuMemcpy") || has("cuMemset")) return Role::starts_command;
  return has("Synchronize") || has("Query") ? Role::waits : Role::none;
}

// Returns CUPTI's first complaint, or 0.
int subscribe() {
  const Cupti& cupti = subscription->cupti;
  int result = cupti.subscribe(&subscription->subscriber, see_call, nullptr);
  if (result != 0) subscription->subscriber = nullptr;
  for (std::uint32_t function = 1; function < most_functions && result == 0; ++function) {
    const char* name = nullptr;
    if (cupti.name_function(driver_domain, function, &name) != 0 || name == nullptr) continue;
    subscription->roles[function] = role_of(name);
    if (subscription->roles[function] != Role::none)
      result = cupti.watch(1, subscription->subscriber, driver_domain, function);
  }
  if (result == 0) result = cupti.set_buffers(give_buffer, take_buffer);
  for (const Kind kind : recorded_kinds) result = result != 0 ? result : cupti.enable(kind);
  return result;
}

void unsubscribe() {
  if (subscription->subscriber == nullptr) return;
  for (const Kind kind : recorded_kinds) subscription->cupti.disable(kind);
  subscription->cupti.unsubscribe(std::exchange(subscription->subscriber, nullptr));
}

// Returns what kept it from starting.
std::optional<segment::Incident> start_subscription(const std::string& library) {
  using segment::Incident;
  constexpr int taken = 39;
  if (variable("CUDA_INJECTION64_PATH")) return Incident::other_cupti_tool;
  subscription = new Subscription;
  // Without a driver, any call of CUPTI 13.2 recurses until the stack overflows.
  if (!load_driver(subscription->cupti)) return Incident::no_cuda_driver;
  if (!load_cupti(library, subscription->cupti)) return Incident::no_cupti;
  const int result = subscribe();
  if (result == 0) return std::nullopt;
  unsubscribe();
  return result == taken ? Incident::other_cupti_tool : Incident::no_cuda_driver;
}

}  // namespace
}  // namespace mpitally::cuda

void mpitally::rank::start_cuda_probe(const std::string& library) noexcept try {
  const Interlude interlude;
  if (const auto failure = cuda::start_subscription(library)) count_incident(*failure);
} catch (...) {
  count_incident(segment::Incident::no_cupti);
}

void mpitally::rank::finish_cuda_probe() noexcept try {
  using cuda::subscription;
  if (subscription == nullptr || subscription->subscriber == nullptr) return;
  const Interlude interlude;
  ThreadState* thread = adopt_thread();
  if (thread == nullptr) return;
  // The subscription stays, since MPI may be initialised again.
  subscription->cupti.flush(1);
  cuda::read_buffers(*thread);
  const std::lock_guard lock(subscription->mutex);
  if (!subscription->awaits_records) cuda::missing_records(*current_session()).set(0);
} catch (...) {
  return;  // out of memory: the last commands go uncounted
}
