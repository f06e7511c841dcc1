#pragma once

#include "collector/sensors/sensor.hpp"

namespace mpitally::sensors {

// Which of one vendor's GPUs each rank was given, and which it uses.
class GpuUsers {
 public:
  struct Gpu {
    std::string device;
    std::string about;
    int index = -1;  // as the variable counts
  };
  using Holdings = std::map<pid_t, std::uint64_t>;  // bytes, or tables::no_value

  // `variable` is the one by which a scheduler gives a rank its GPUs.
  GpuUsers(std::string variable, std::vector<Gpu> gpus)
      : variable_(std::move(variable)), gpus_(std::move(gpus)) {}

  const std::vector<Gpu>& gpus() const { return gpus_; }
  // The processes that the driver lists for a GPU; nothing if it does not say.
  void note(const Gpu& gpu, const std::optional<Holdings>& holdings, const Occasion& occasion,
            Ledger& ledger);
  // After the notes of a reading.
  void publish(const Occasion& occasion, Ledger& ledger);

 private:
  sent::RankGpuRow& row_of(std::int32_t rank, const Gpu& gpu);
  void read_allotment(const Process& process);

  std::string variable_;
  std::vector<Gpu> gpus_;
  std::set<pid_t> known_;
  std::vector<Process> earlier_ranks_;  // those of the reading before
  std::map<std::int32_t, std::vector<sent::RankGpuRow>> rows_;
};

}  // namespace mpitally::sensors
