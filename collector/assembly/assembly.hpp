// What the steps of `assemble` share.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "collector/journal/page_store.hpp"
#include "collector/journal/table_pages.hpp"
#include "collector/store/profile.hpp"

namespace mpitally {

// From the digests in pages to the ids in a profile.
class IdMap {
 public:
  // -1 for one that is not defined.
  std::int32_t operator[](wire::Digest digest) const {
    Recent& recent = recent_of(digest);
    if (recent.digest != digest) {
      const auto found = ids_.find(digest.bits);
      recent = {digest, found != ids_.end() ? found->second : -1};
    }
    return recent.id;
  }
  void define(wire::Digest digest, std::size_t id) {
    recent_of(digest) = {digest, ids_[digest.bits] = static_cast<std::int32_t>(id)};
  }

 private:
  // Every rank asks for the same few hundred, and the map costs a division and two cache misses.
  struct Recent {
    wire::Digest digest;
    std::int32_t id = -1;
  };
  Recent& recent_of(wire::Digest digest) const { return recent_[digest.bits >> 53]; }

  std::unordered_map<std::uint64_t, std::int32_t> ids_;
  mutable std::vector<Recent> recent_{2048};
};

struct Assembly {
  const PageStore& pages;
  std::function<void()> progress;
  // A large job is assembled in parts. Its tables with many rows for each rank then hold only those
  // of the ranks from `first_rank` on.
  Profile profile;
  std::int32_t first_rank = 0;
  IdMap hosts;
  IdMap regions;
  IdMap sites;
  IdMap stacks;
  IdMap communicators;
  std::unordered_set<std::uint64_t> collectors;  // that watched the ranks so far
  // For each EventList, the profile's column for each of its events.
  std::map<std::uint64_t, std::vector<std::size_t>> event_columns;
  // By region id plus one, in the upper half of the key, and site id: the messages in each bucket.
  std::unordered_map<std::uint64_t, std::map<std::uint8_t, std::int64_t>> message_sizes;

  std::span<const RankRow> part() const {
    return std::span(profile.ranks.rows()).subspan(first_rank);
  }

  // Counts a rank, a page or a region. Ranks at exit take a long silence for a lost collector.
  void step() {
    if (++steps % 1024 == 0 && progress) progress();
  }

  // Adds a note, or counts `rank` towards an equal one.
  void note(const std::string& kind, const std::string& text, std::int32_t rank = -1);
  void note_damage(std::int32_t rank);

  // The pages of a shared section, with the digests that they define.
  template <class Content>
  std::vector<std::pair<wire::Digest, Content>> definitions(std::int32_t rank = shared_by_ranks) {
    std::vector<std::pair<wire::Digest, Content>> all;
    for (const auto& entry : pages.range(rank, Content::section)) {
      step();
      auto content = wire::decode<Content>(entry.second.bytes);
      if (!content) note_damage(-1);
      if (content) all.emplace_back(wire::Digest{entry.first.index}, std::move(*content));
    }
    return all;
  }

  std::map<std::string, std::size_t> note_rows;
  std::int32_t last_damaged_rank = -1;
  std::size_t steps = 0;
};

// A rank that has left data.
struct RankSource {
  std::int32_t rank;
  pages::Identity identity;
  pages::Status status;
  double started_at;
  const std::vector<std::size_t>& event_columns;

  double seconds(Ticks ticks) const {
    return static_cast<double>(count(ticks)) * status.seconds_per_tick;
  }
  // Appends one row of event values.
  void add_events(EventValues& values, const std::vector<pages::EventCell>& cells) const;
};

// The steps, in order. Those with a RankSource are run for one rank after another.
void define_hosts(Assembly& assembly);
void define_events(Assembly& assembly);
void define_regions(Assembly& assembly);
void define_sites(Assembly& assembly);
void define_frames(Assembly& assembly);
void add_status(Assembly& assembly, const RankSource& source);
void settle_status(Assembly& assembly, const RankSource& source);
void settle_outer_time(Assembly& assembly, const RankSource& source);
void settle_regions(Assembly& assembly, const RankSource& source);
void add_traces(Assembly& assembly, const RankSource& source);
// These are run for each part. The last three are made once, after the frames are defined.
struct PartStep {
  std::function<void()> settle_part;
  std::function<void()> finish;  // may be empty
};
void settle_files(Assembly& assembly);
PartStep sample_step(Assembly& assembly);
PartStep team_time_step(Assembly& assembly);
PartStep gpu_time_step(Assembly& assembly);
// And these at the end.
void describe_communicators(Assembly& assembly);
void add_message_sizes(Assembly& assembly);
void add_collectors_notes(Assembly& assembly);

// The pages under MPI's numbers for the ranks, if those are not the launcher's and none is in
// doubt.
std::optional<PageStore> renumber_ranks(const PageStore& pages);

// The id of a communicator, which is defined if this is its first mention.
std::int32_t communicator_id(Assembly& assembly, wire::Digest key);

void count_message_sizes(Assembly& assembly, std::int32_t region_id, std::int32_t site_id,
                         std::span<const pages::SizeCount> sizes);

// Counts in pages are unsigned, and no true one reaches 2^63.
inline std::int64_t as_count(std::uint64_t value) {
  return static_cast<std::int64_t>(value & INT64_MAX);
}

}  // namespace mpitally
