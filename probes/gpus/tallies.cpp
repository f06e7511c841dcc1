#include "probes/gpus/tallies.hpp"

#include "libcore/rank/session.hpp"

namespace mpitally::gpus {
namespace {

constinit rank::Tally<GpuCommandRow> command_tally;
constinit rank::Tally<GpuDeviceRow> device_tally;
constinit std::atomic<std::int32_t> device_count = 0;

}  // namespace

bool has_room_for_device() {
  constexpr std::int32_t most_devices = 64;
  return device_count < most_devices;
}

std::unique_ptr<Device> make_device(rank::ThreadState& thread, std::string model,
                                    const Uuid& uuid) {
  if (uuid != Uuid{}) {
    constexpr char digits[] = "0123456789abcdef";
    model += " [";
    for (const unsigned char byte : uuid) model.append({digits[byte / 16], digits[byte % 16]});
    model += ']';
  }
  auto device = std::make_unique<Device>();
  device->number = device_count++;
  device->row = device_tally.row(thread, {.text = model, .number = device->number});
  return device->row != nullptr ? std::move(device) : nullptr;
}

GpuCommandRow* command_row(rank::ThreadState& thread, const rank::RegionNode* region,
                           std::string_view name, const Device* device) {
  return command_tally.row(
      thread, {.region = region, .text = name, .number = device != nullptr ? device->number : -1});
}

void add_times(std::span<Finished> finished) {
  const rank::Session* session = rank::current_session();
  if (finished.empty() || session == nullptr) return;
  const double tick =
      1e9 * seconds_per_tick(session->hello.start, ClockAnchor::now(session->clock));
  const auto ticks = [tick](std::uint64_t nanoseconds) {
    return static_cast<std::uint64_t>(static_cast<double>(nanoseconds) / tick);
  };
  // A longer one is a fault of the device's clock.
  const std::uint64_t longest =
      2 * (read_nanoseconds(CLOCK_MONOTONIC) - session->hello.start.nanoseconds);
  std::ranges::sort(finished, {}, &Finished::start);
  for (const auto& [command, start, end] : finished) {
    if (start == 0 || end < start || end - start > longest) continue;
    command.row->seconds.add(ticks(end - start));
    command.row->timed_calls.add(1);
    Device* device = command.device;
    if (device == nullptr) continue;
    device->row->busy_seconds.add(ticks(device->commands.add(start, end)));
    if (command.is_kernel) device->row->kernel_seconds.add(ticks(device->kernels.add(start, end)));
    device->row->timed_calls.add(1);
  }
}

}  // namespace mpitally::gpus
