#pragma once

#include <list>
#include <optional>

#include "collector/link/event_loop.hpp"
#include "collector/node/page_maker.hpp"
#include "collector/sampling/process_sampler.hpp"
#include "libcore/link/messages.hpp"

namespace mpitally {

// Empties the rings of all of a host's ranks, at one waking of the collector.
class HostSampling {
 public:
  HostSampling(EventLoop& loop, Symbolizer& symbols)
      : loop_(loop), symbols_(symbols), host_(symbols) {}

 private:
  friend class RankSamples;
  using Samplers = std::list<sampling::ProcessSampler>;

  Samplers::iterator start(pid_t pid, const sampling::Request& request);
  void drain();

  EventLoop& loop_;
  Symbolizer& symbols_;
  sampling::Host host_;
  Samplers samplers_;
  Subscription timer_;
  Subscription read_ahead_;
};

// Turns one rank's samples into pages.
class RankSamples {
 public:
  RankSamples(const link::Hello& hello, pid_t pid, HostSampling& host, PageMaker& pages);
  RankSamples(const RankSamples&) = delete;
  RankSamples& operator=(const RankSamples&) = delete;
  ~RankSamples();

  // For each regular snapshot. On a host with many ranks they take turns.
  void put_in_turn();
  // All that has been sampled up to now.
  void put_all();

 private:
  void put(bool with_details);

  std::int32_t rank_;
  std::size_t ranks_;
  HostSampling& host_;
  PageMaker& pages_;
  std::optional<HostSampling::Samplers::iterator> sampler_;
  std::size_t snapshots_ = 0;
  std::uint64_t detailed_samples_ = 0;  // as of the last page of details
};

}  // namespace mpitally
