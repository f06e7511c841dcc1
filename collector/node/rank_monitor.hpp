#pragma once

#include <optional>

#include "collector/node/page_maker.hpp"
#include "collector/node/process_watch.hpp"
#include "collector/node/rank_samples.hpp"
#include "collector/node/segment_reading.hpp"
#include "collector/node/timeline.hpp"
#include "libcore/system/mapping.hpp"

namespace mpitally {

// How a rank's process ended.
struct RankEnd {
  Ticks time{};
  Ending ending = Ending::vanished;
  std::int32_t exit_code = -1;
  std::int32_t signal = -1;
};

// Turns one rank's segment, counters and /proc files into pages.
class RankMonitor {
 public:
  // Throws if `segment` cannot be mapped, or could be cut short under us.
  RankMonitor(link::Hello hello, pid_t pid, const FileDescriptor& segment, wire::Digest host,
              PageMaker& pages, Symbolizer& symbols, HostSampling& sampling);
  RankMonitor(const RankMonitor&) = delete;
  RankMonitor& operator=(const RankMonitor&) = delete;

  const link::Hello& hello() const { return hello_; }
  RankCounters& counters() { return counters_; }
  segment::Phase phase() const { return reading_.phase; }

  // A reading of the running rank. Without `details` only its status is put into pages.
  void poll(bool details);
  // A reading outside the regular ones, which the timeline does not get.
  void snapshot();
  // The last reading.
  void finish(const RankEnd& end);

 private:
  void read(bool at_threads);
  void take_reading();
  void put_status();
  void put_details();
  wire::Digest define_site(pages::Site site);

  link::Hello hello_;
  pid_t pid_;
  PageMaker& pages_;
  Symbolizer& symbols_;
  Mapping memory_;
  SegmentIndex index_;
  RankClock clock_;
  RankCounters counters_;
  ProcessWatch process_;
  RankSamples samples_;
  Timeline timeline_;
  SegmentReading reading_;
  pages::Identity identity_;
  pages::Status status_;
  std::uint64_t polls_ = 0;
  std::uint64_t details_ = 0;
  bool knows_library_ = false;
};

}  // namespace mpitally
