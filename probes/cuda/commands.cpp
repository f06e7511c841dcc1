#include "probes/cuda/commands.hpp"

namespace mpitally::cuda {
namespace {

struct Description {
  const char* name;
  std::uint32_t device;
  std::uint32_t call;
};

const char* name_of_copy(std::uint8_t direction) {
  enum : std::uint8_t { to_device = 1, to_host, to_array, array_to_host, on_host = 9, to_peer };
  if (direction == to_device || direction == to_array) return gpus::to_device;
  if (direction == to_host || direction == array_to_host) return gpus::to_host;
  if (direction == to_peer) return "copy between devices";
  return direction == on_host ? "copy on host" : gpus::on_device;
}

// Its name is null for a kind that another user of CUPTI has asked for.
Description describe(const Record& record) {
  if (record.kind == Kind::kernel) {
    const auto& kernel = static_cast<const KernelRecord&>(record);
    return {kernel.name != nullptr ? kernel.name : "(unknown)", kernel.device, kernel.call};
  }
  const auto& transfer = static_cast<const TransferRecord&>(record);
  if (record.kind == Kind::fill) return {gpus::filling, transfer.device, transfer.call};
  if (record.kind != Kind::copy && record.kind != Kind::peer_copy) return {};
  return {name_of_copy(record.direction), transfer.device,
          record.kind == Kind::copy ? transfer.call : transfer.peer_call};
}

}  // namespace

// A call may cause any number of records, so it is forgotten only for its age.
void Commands::note_call(std::uint32_t number, Origin origin) {
  constexpr std::size_t most_calls = 1 << 15;
  if (origins_.insert_or_assign(number, origin).second) calls_.push_back(number);
  if (calls_.size() <= most_calls) return;
  origins_.erase(calls_.front());
  calls_.pop_front();
}

gpus::Device* Commands::device_of(rank::ThreadState& thread, std::uint32_t ordinal) {
  if (!devices_.contains(ordinal) && gpus::has_room_for_device()) {
    char model[128] = "(unknown)";
    gpus::Uuid uuid{};
    cupti_.device_model(model, sizeof model - 1, ordinal);
    cupti_.device_uuid(uuid.data(), ordinal);
    devices_[ordinal] = gpus::make_device(thread, model, uuid);
  }
  return devices_[ordinal].get();
}

void Commands::count(rank::ThreadState& thread, const Record& record) {
  const auto [name, ordinal, call] = describe(record);
  const auto known = origins_.find(call);
  const Origin origin = known != origins_.end() ? known->second : Origin{};
  if (name == nullptr || !origin.is_recorded) return;
  gpus::Device* device = device_of(thread, ordinal);
  const rank::RegionNode region{.record = origin.region};
  gpus::GpuCommandRow* row = gpus::command_row(thread, &region, name, device);
  if (row == nullptr) return;
  const bool is_kernel = record.kind == Kind::kernel;
  row->calls.add(1);
  if (!is_kernel) row->bytes.add(record.bytes);
  if (device != nullptr) device->row->calls.add(1);
  finished_.push_back({{row, device, is_kernel}, record.start, record.end});
}

// CUPTI does not say whose they were, so they lower the coverage of the first device.
void Commands::count_dropped(rank::ThreadState& thread, std::size_t records) {
  if (records == 0) return;
  if (auto* row = gpus::command_row(thread, nullptr, "(dropped by CUPTI)", nullptr))
    row->calls.add(records);
  if (!devices_.empty() && devices_.begin()->second)
    devices_.begin()->second->row->calls.add(records);
}

void Commands::add_times() {
  gpus::add_times(finished_);
  finished_.clear();
}

}  // namespace mpitally::cuda
