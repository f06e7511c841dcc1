#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "probes/cuda/cupti.hpp"
#include "probes/gpus/tallies.hpp"

namespace mpitally::cuda {

// Where a call was made.
struct Origin {
  segment::RegionRecord* region = nullptr;
  bool is_recorded = true;
};

// Matches CUPTI's records with the calls that caused them, and adds them to the totals. One thread
// at a time may use it.
class Commands {
 public:
  explicit Commands(const Cupti& cupti) : cupti_(cupti) {}

  void note_call(std::uint32_t number, Origin origin);

  void count(rank::ThreadState& thread, const Record& record);
  void count_dropped(rank::ThreadState& thread, std::size_t records);
  // Adds the times of all that has been counted since the last call.
  void add_times();

 private:
  gpus::Device* device_of(rank::ThreadState& thread, std::uint32_t ordinal);

  const Cupti& cupti_;
  std::unordered_map<std::uint32_t, Origin> origins_;
  std::deque<std::uint32_t> calls_;  // the oldest first
  std::map<std::uint32_t, std::unique_ptr<gpus::Device>> devices_;
  std::vector<gpus::Finished> finished_;
};

}  // namespace mpitally::cuda
