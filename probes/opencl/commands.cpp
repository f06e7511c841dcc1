#include "probes/opencl/commands.hpp"

#include <cstring>
#include <string>

#include "libcore/rank/interlude.hpp"
#include "libcore/rank/session.hpp"
#include "probes/opencl/collection.hpp"
#include "probes/opencl/queues.hpp"

namespace mpitally::opencl {
namespace {

std::string ask_for_text(Function function, Word object, Info info) {
  constexpr std::size_t longest = 1 << 20;
  std::size_t size = 0;
  const auto get = [&](char* place) {
    return as_int(pass_on(function, {object, static_cast<Word>(info), size, as_word(place),
                                     as_word(&size)})) == success;
  };
  if (!get(nullptr) || size > longest) return "(unknown)";
  std::string text(size, '\0');
  if (!get(text.data())) return "(unknown)";
  text.resize(std::strlen(text.c_str()));
  return text;
}

// Null if there are too many.
gpus::Device* device_of(rank::ThreadState& thread, Word queue) {
  Word handle = 0;
  if (!ask(Function::clGetCommandQueueInfo, queue, Info::queue_device, handle)) return nullptr;
  std::unique_lock lock(books->mutex);
  if (const auto known = books->devices.find(handle); known != books->devices.end())
    return known->second;
  if (!gpus::has_room_for_device()) return nullptr;
  lock.unlock();
  const std::string model = ask_for_text(Function::clGetDeviceInfo, handle, Info::device_name);
  gpus::Uuid uuid{};
  if (!ask(Function::clGetDeviceInfo, handle, Info::device_uuid, uuid)) uuid = {};
  lock.lock();
  gpus::Device*& entry = books->devices[handle];
  if (entry == nullptr) entry = gpus::make_device(thread, model, uuid).release();
  return entry;
}

bool is_within_the_run() {
  rank::Session* session = rank::current_session();
  return session != nullptr && session->segment.header().phase.get() <= segment::Phase::running;
}

// Its row is null if it could not be counted.
gpus::Command count_command(const Call& call, const Command& command) try {
  rank::ThreadState& thread = *call.thread;
  gpus::Device* device = device_of(thread, call.arguments[0]);
  const std::string kernel =
      command.name != nullptr
          ? ""
          : ask_for_text(Function::clGetKernelInfo, call.arguments[1], Info::kernel_name);
  gpus::GpuCommandRow* row =
      gpus::command_row(thread, thread.region,
                        command.name != nullptr ? std::string_view(command.name) : kernel, device);
  if (row == nullptr) return {};
  row->calls.add(1);
  row->bytes.add(command.bytes(call.arguments));
  if (!is_within_the_run()) device = nullptr;
  if (device != nullptr) device->row->calls.add_atomically(1);
  return {row, device, command.is_kernel};
} catch (...) {
  return {};
}

}  // namespace

Word enqueue(const Call& call, const Command& command) {
  const Word queue = call.arguments[0];
  note_queue_in_use(queue);
  if (call.thread == nullptr) return then_collect(call);

  Arguments arguments = call.arguments;
  Word& event_place = arguments[call.size - (command.returns_pointer ? 2 : 1)];
  const bool is_programs_event = event_place != 0;
  const bool is_timed = may_keep_a_command();
  Word event = 0;
  if (is_timed && !is_programs_event) event_place = as_word(&event);
  const Word result = pass_on(call.function, arguments);
  if (command.returns_pointer ? result == 0 : as_int(result) != success) return result;

  {
    const rank::Interlude interlude;
    if (is_timed && is_programs_event) {
      event = *as_pointer<Word>(event_place);
      if (event != 0 && as_int(pass_on(Function::clRetainEvent, {event})) != success) event = 0;
    }
    const gpus::Command counted = count_command(call, command);
    if (event != 0 && counted.row != nullptr) keep_command(queue, {event, counted});
    if (event != 0 && counted.row == nullptr) pass_on(Function::clReleaseEvent, {event});
  }
  collect(call);
  return result;
}

}  // namespace mpitally::opencl
