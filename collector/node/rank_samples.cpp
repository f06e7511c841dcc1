#include "collector/node/rank_samples.hpp"

#include <algorithm>

#include "collector/sampling/request.hpp"

namespace mpitally {

HostSampling::Samplers::iterator HostSampling::start(pid_t pid, const sampling::Request& request) {
  if (!read_ahead_) read_ahead_ = loop_.after(0.005, [this, pid] { symbols_.read_ahead(pid); });
  if (!timer_) timer_ = loop_.after(0.01, [this] { drain(); });
  return samplers_.emplace(samplers_.end(), pid, request, host_);
}

void HostSampling::drain() {
  timer_ = {};
  if (samplers_.empty()) return;
  std::chrono::duration<double> pause(1);
  for (sampling::ProcessSampler& sampler : samplers_) {
    pause = std::min<decltype(pause)>(pause, sampler.drain());
  }
  timer_ = loop_.after(pause.count(), [this] { drain(); });
}

RankSamples::RankSamples(const link::Hello& hello, pid_t pid, HostSampling& host, PageMaker& pages)
    : rank_(hello.launch.rank),
      ranks_(static_cast<std::size_t>(hello.launch.ranks)),
      host_(host),
      pages_(pages) {
  if (!(hello.settings.sample_rate > 0)) return;
  const auto request = sampling::request_for(hello.settings);
  if (request) {
    sampler_ = host.start(pid, *request);
  } else {
    pages.put(rank_, sampling::FunctionPage{.problem = request.refusal().reason});
  }
}

RankSamples::~RankSamples() {
  if (sampler_) host_.samplers_.erase(*sampler_);
}

void RankSamples::put_in_turn() {
  constexpr std::size_t ranks_a_turn = 16;
  if (!sampler_) return;
  const std::size_t turns = (host_.samplers_.size() + ranks_a_turn - 1) / ranks_a_turn;
  if ((++snapshots_ + static_cast<std::size_t>(rank_)) % turns != 0) return;
  // Lines and stacks are the larger part, and their shares settle as the samples add up.
  put((*sampler_)->samples() > detailed_samples_ + detailed_samples_ / 8);
}

void RankSamples::put_all() {
  if (!sampler_) return;
  (*sampler_)->flush();
  put(true);
}

void RankSamples::put(bool with_details) {
  const sampling::Snapshot snapshot = (*sampler_)->snapshot(ranks_, with_details);
  for (const sampling::SharedName& known : snapshot.names) {
    pages_.define_once<sampling::Name>(known->digest.bits, [&] { return known->name; });
  }
  pages_.put(rank_, snapshot.functions);
  if (!with_details) return;
  pages_.put(rank_, snapshot.details);
  detailed_samples_ = (*sampler_)->samples();
}

}  // namespace mpitally
