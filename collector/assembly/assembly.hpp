// What the steps of `assemble` share.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>

#include "collector/journal/page_store.hpp"
#include "collector/journal/sections.hpp"
#include "collector/store/profile.hpp"

namespace mpitally {

// From the digests in pages to the ids in a profile.
class IdMap {
 public:
  // -1 for one that is not defined.
  std::int32_t operator[](wire::Digest digest) const {
    const auto found = ids_.find(digest.bits);
    return found != ids_.end() ? found->second : -1;
  }
  void define(wire::Digest digest, std::size_t id) {
    ids_[digest.bits] = static_cast<std::int32_t>(id);
  }

 private:
  std::unordered_map<std::uint64_t, std::int32_t> ids_;
};

struct Assembly {
  const PageStore& pages;
  std::function<void()> progress;
  Profile profile;
  IdMap hosts;
  IdMap regions;
  IdMap sites;
  IdMap communicators;
  // For each EventList, the profile's column for each of its events.
  std::map<std::uint64_t, std::vector<std::size_t>> event_columns;
  // By region id plus one, in the upper half of the key, and site id: the messages in each bucket.
  std::unordered_map<std::uint64_t, std::map<std::uint8_t, std::int64_t>> message_sizes;

  // Counts a rank, a page or a region. Ranks at exit take a long silence for a lost collector.
  void step() {
    if (++steps % 1024 == 0 && progress) progress();
  }

  // Adds a note, or counts `rank` towards an equal one.
  void note(const std::string& kind, const std::string& text, std::int32_t rank = -1);
  void note_damage(std::int32_t rank);

  // The rows of all of a rank's pages of one section, until the next call for that section. Rows
  // own memory, and allocating it anew for each rank would take a third of a large job's assembly.
  template <class Row>
  std::span<const Row> rows(std::int32_t rank) {
    auto& room = std::get<std::vector<Row>>(decoded);
    std::size_t used = 0;
    for (const auto& entry : pages.range(rank, Row::section)) {
      step();
      wire::Decoder decoder(entry.second.bytes);
      std::uint64_t left = 0;
      std::size_t end = used;
      for (decoder(left); left > 0 && decoder.good(); --left, ++end)
        decoder(end < room.size() ? room[end] : room.emplace_back());
      if (decoder.good()) {
        used = end;
      } else {
        note_damage(rank);
      }
    }
    return std::span(room).first(used);
  }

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

  std::tuple<std::vector<pages::Region>, std::vector<pages::Call>, std::vector<pages::Peer>,
             std::vector<pages::Member>, std::vector<pages::Collective>, std::vector<pages::Moment>>
      decoded;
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
void add_communication(Assembly& assembly, const RankSource& source);
void add_status(Assembly& assembly, const RankSource& source);
void add_tree(Assembly& assembly, const RankSource& source);
void add_message_sizes(Assembly& assembly);
void add_samples(Assembly& assembly);

// The id of a communicator, which is defined if this is its first mention.
std::int32_t communicator_id(Assembly& assembly, wire::Digest key);

// Counts in pages are unsigned, and no true one reaches 2^63.
inline std::int64_t as_count(std::uint64_t value) {
  return static_cast<std::int64_t>(value & INT64_MAX);
}

}  // namespace mpitally
