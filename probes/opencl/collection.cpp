#include "probes/opencl/collection.hpp"

#include <cstring>

#include "libcore/rank/interlude.hpp"

namespace mpitally::opencl {
namespace {

constexpr std::size_t most_pending = 1 << 16;

using gpus::Finished;

// One that has failed is finished too, and so is one that the runtime no longer knows.
bool has_finished(Word event) {
  std::int32_t status = 0;
  return !ask(Function::clGetEventInfo, event, Info::event_status, status) || status <= 0;
}

// The lane with the next higher handle, or 0.
Word next_lane(Word queue) {
  const std::lock_guard lock(books->mutex);
  if (const auto own = books->lanes.find(queue);
      own != books->lanes.end() && own->second.commands.empty())
    books->lanes.erase(own);
  const auto next = books->lanes.upper_bound(queue);
  return next != books->lanes.end() ? next->first : 0;
}

void collect_lane(Word queue, Search search, std::vector<Finished>& finished) {
  // On a queue without order, one long command must not hold up all that follow it.
  constexpr std::size_t quick_depth = 8;
  std::unique_lock lock(books->mutex);
  Lane& lane = books->lanes.at(queue);
  const std::size_t depth = lane.is_in_order ? 1 : search == Search::quick ? quick_depth : SIZE_MAX;
  for (std::size_t at = 0; at < std::min(lane.commands.size(), depth);) {
    Finished done{lane.commands[at].command, 0, 0};
    const Word event = lane.commands[at].event;
    lock.unlock();
    const bool is_done = has_finished(event);
    if (is_done && ask(Function::clGetEventProfilingInfo, event, Info::command_start, done.start) &&
        ask(Function::clGetEventProfilingInfo, event, Info::command_end, done.end))
      finished.push_back(done);
    lock.lock();
    if (!is_done) {
      ++at;
      continue;
    }
    lane.commands.erase(lane.commands.begin() + static_cast<std::ptrdiff_t>(at));
    --books->pending;
    lock.unlock();
    pass_on(Function::clReleaseEvent, {event});
    lock.lock();
  }
}

bool collect_lanes(Search search) try {
  std::vector<Finished> finished;
  for (Word queue = next_lane(0); queue != 0; queue = next_lane(queue))
    collect_lane(queue, search, finished);
  gpus::add_times(finished);
  return true;
} catch (...) {
  return false;  // out of memory: those commands stay untimed
}

bool holds(Word event) {
  const std::lock_guard lock(books->mutex);
  return std::ranges::any_of(books->lanes, [event](const auto& lane) {
    return std::ranges::count(lane.second.commands, event, &Pending::event) != 0;
  });
}

}  // namespace

bool may_keep_a_command() {
  return books->pending < most_pending;
}

void keep_command(Word queue, const Pending& command) try {
  std::uint64_t bits = 0;
  ask(Function::clGetCommandQueueInfo, queue, Info::queue_properties, bits);
  if ((bits & profiling_bit) == 0) {
    pass_on(Function::clReleaseEvent, {command.event});
    return;
  }
  const std::lock_guard lock(books->mutex);
  Lane& lane = books->lanes[queue];
  lane.is_in_order = (bits & out_of_order_bit) == 0;
  lane.commands.push_back(command);
  ++books->pending;
} catch (...) {
  pass_on(Function::clReleaseEvent, {command.event});
}

// No thread waits for another here. It leaves word, and the one that is collecting goes round
// again.
void collect(const Call& call, Search search) {
  constexpr int most_rounds = 4;
  if (!call.may_collect || books->pending == 0) return;
  const rank::Interlude interlude;
  books->should_collect = true;
  bool is_well = true;
  for (int round = 0; round < most_rounds && is_well && books->should_collect; ++round) {
    if (books->is_collecting.exchange(true)) return;
    books->should_collect = false;
    is_well = collect_lanes(search);
    books->is_collecting = false;
  }
}

Word then_collect(const Call& call) {
  const Word result = forward(call);
  collect(call);
  return result;
}

Word after_collecting(const Call& call) {
  collect(call);
  return forward(call);
}

Word describe_context(const Call& call) {
  if (asks_for(call.arguments[1], Info::context_references)) collect(call, Search::everywhere);
  return forward(call);
}

Word describe_event(const Call& call) {
  if (!asks_for(call.arguments[1], Info::event_references)) return then_collect(call);
  collect(call, Search::everywhere);
  const Word status = forward(call);
  void* const place = as_pointer<void>(call.arguments[3]);
  if (as_int(status) != success || place == nullptr || !holds(call.arguments[0])) return status;
  std::uint32_t references = 0;
  std::memcpy(&references, place, sizeof references);
  references -= references > 1 ? 1 : 0;
  std::memcpy(place, &references, sizeof references);
  return status;
}

}  // namespace mpitally::opencl
