#include "probes/opencl/layer.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cstring>
#include <utility>

#include "libcore/rank/activity_scope.hpp"
#include "libcore/rank/call_paths.hpp"
#include "libcore/rank/interlude.hpp"
#include "libcore/rank/session.hpp"
#include "probes/opencl/collection.hpp"
#include "probes/opencl/commands.hpp"
#include "probes/opencl/queues.hpp"

namespace mpitally::opencl {
namespace {

constinit rank::Tally<gpus::GpuCallRow> gpu_call_tally;
constinit std::atomic<bool> has_timed_a_call = false;

// The thread is within the runtime, which may have called the program back.
__thread bool is_in_runtime __attribute__((tls_model("initial-exec"))) = false;

class InRuntime {
 public:
  InRuntime() = default;
  InRuntime(const InRuntime&) = delete;
  InRuntime& operator=(const InRuntime&) = delete;
  ~InRuntime() { is_in_runtime = was_; }

  bool is_outermost() const { return !was_; }

 private:
  bool was_ = std::exchange(is_in_runtime, true);
};

struct Callback {
  void (*function)(Word event, std::int32_t status, Word argument);
  Word argument;
};

// The runtime may hold an event's lock meanwhile, so we must know to ask it nothing.
void run_callback(Word event, std::int32_t status, Callback* kept) {
  const Callback callback = *kept;
  delete kept;
  const InRuntime inside;
  callback.function(event, status, callback.argument);
}

Word set_callback(const Call& call) {
  if (call.thread == nullptr || call.arguments[2] == 0) return forward(call);
  auto* kept = new (std::nothrow)
      Callback{as_pointer<void(Word, std::int32_t, Word)>(call.arguments[2]), call.arguments[3]};
  if (kept == nullptr) return forward(call);
  const Word status = pass_on(
      call.function, {call.arguments[0], call.arguments[1], as_word(run_callback), as_word(kept)});
  if (as_int(status) != success) delete kept;
  return status;
}

using Handler = Word(const Call&);

// A call never starts a session, since the process may be no rank.
[[gnu::noinline]] Word handle(Call& call, Handler* handler, std::string_view name,
                              const rank::Caller& caller) {
  const InRuntime inside;
  const rank::Mode now = rank::mode;
  if ((now != rank::Mode::recording && now != rank::Mode::paused) || !rank::probes.has(Probe::gpu))
    return handler(call);
  // A thread of the runtime gets a record only if a callback on it does more than ask or release.
  const bool needs_record = inside.is_outermost() || name.starts_with("clEnqueue");
  rank::ThreadState* thread = needs_record ? rank::adopt_thread() : nullptr;
  if (thread == nullptr || thread->in_call) return handler(call);
  call.may_collect = inside.is_outermost();
  call.thread = now == rank::Mode::recording ? thread : nullptr;
  if (call.thread == nullptr || !inside.is_outermost()) return handler(call);

  if (!has_timed_a_call.load(std::memory_order_relaxed) && !has_timed_a_call.exchange(true))
    rank::measure_activity(Activity::gpu);
  gpus::GpuCallRow* row =
      gpu_call_tally.row(*thread, {.text = name, .path = rank::current_path(*thread, caller)});
  rank::ActivityScope scope(*thread, Activity::gpu);
  const Word result = handler(call);
  const Ticks time = scope.stop();
  if (row != nullptr) {
    row->calls.add(1);
    row->seconds.add(count(time));
  }
  return result;
}

template <std::size_t>
using WordAt = Word;

template <class Entry, std::size_t... at>
Word stand_in(WordAt<at>... arguments) {
  Call call{Entry::function, sizeof...(at), {arguments...}};
  return handle(call, Entry::handler, Entry::name, MPITALLY_CALLER());
}

template <class Entry, std::size_t... at>
void* stand_in_for(std::index_sequence<at...> /*arguments*/) {
  return reinterpret_cast<void*>(&stand_in<Entry, at...>);
}

namespace entries {
#define FUNCTION(place, own_name, size, ...)                 \
  struct own_name {                                          \
    static constexpr Function function = Function::own_name; \
    static constexpr Handler* handler = __VA_ARGS__;         \
    static constexpr std::string_view name = #own_name;      \
  };
#include "probes/opencl/functions.def"
#undef FUNCTION
}  // namespace entries

bool is_in_a_loader(const void* address) {
  Dl_info module{};
  return ::dladdr(address, &module) != 0 && module.dli_fname != nullptr &&
         std::strstr(module.dli_fname, "libOpenCL") != nullptr;
}

std::int32_t describe_layer(Word parameter, std::size_t room, void* place, std::size_t* size) {
  constexpr std::uint32_t version = 100;
  if (!asks_for(parameter, Info::layer_version) || (place != nullptr && room < sizeof version))
    return invalid_value;
  if (place != nullptr) std::memcpy(place, &version, sizeof version);
  if (size != nullptr) *size = sizeof version;
  return success;
}

// Their rows are in the parent's segment.
void leave_parents_commands() {
  books->lanes.clear();
  books->devices.clear();
  books->pending = 0;
  books->mutex.unlock();
}

// We serve one loader. It may be unloaded and come again, as when hwloc has used it in MPI_Init,
// and the objects that we knew are then void.
std::int32_t start_layer(std::uint32_t size, void* const* target, std::uint32_t* own_size,
                         void* const** own) try {
  constexpr auto finish = static_cast<std::size_t>(Function::clFinish);
  static constinit std::array<void*, dispatch_entries> dispatch{};
  const rank::Interlude interlude;
  if (size < dispatch_entries || target == nullptr || own_size == nullptr || own == nullptr ||
      (beneath[finish] != target[finish] && is_in_a_loader(beneath[finish])))
    return invalid_value;
  if (std::exchange(books, new Books) == nullptr) {
    ::pthread_atfork([] { books->mutex.lock(); }, [] { books->mutex.unlock(); },
                     leave_parents_commands);
  }
  std::copy_n(target, dispatch_entries, beneath.begin());
#define FUNCTION(place, name, arguments, ...) \
  dispatch[place] = beneath[place] == nullptr \
                        ? nullptr             \
                        : stand_in_for<entries::name>(std::make_index_sequence<arguments>());
#include "probes/opencl/functions.def"
#undef FUNCTION
  *own_size = dispatch_entries;
  *own = dispatch.data();
  return success;
} catch (...) {
  return invalid_value;
}

}  // namespace

// The program's own look at the variable gets the truth.
bool accept_loader(const char* name, const char* /*value*/) {
  return is_in_a_loader(name);
}

void* layer_function(std::string_view name) {
  if (name == "clGetLayerInfo") return reinterpret_cast<void*>(&describe_layer);
  return name == "clInitLayer" ? reinterpret_cast<void*>(&start_layer) : nullptr;
}

}  // namespace mpitally::opencl
