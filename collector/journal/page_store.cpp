#include "collector/journal/page_store.hpp"

#include "collector/journal/files.hpp"

namespace mpitally {

// Among the pages' bytes, millions of nodes would leave the heap full of small holes once those are
// shelved, and then every allocation would miss the cache. It outlives stores on other threads.
std::pmr::memory_resource* PageStore::node_pool() {
  static auto* const pool = new std::pmr::synchronized_pool_resource;
  return pool;
}

const std::string& PageStore::Version::read(std::string& room) const {
  if (!shelf.file) return bytes;
  room.clear();
  if (!read_at(shelf.file->get(), shelf.offset, shelf.size, room) ||
      Shelf::checksum_of(room) != shelf.checksum)
    room.clear();
  return room;
}

std::vector<std::string_view> PageStore::Range::read(std::string& room) const {
  constexpr off_t widest_gap = 1024;
  std::vector<std::size_t> places;  // in `room`, of each page that is shelved
  room.clear();
  for (auto page = first; page != last;) {
    const Shelf& start = page++->second.shelf;
    if (!start.file) continue;
    const std::size_t base = room.size();
    places.push_back(base);
    off_t end = start.offset + start.size;
    for (; page != last; ++page) {
      const Shelf& next = page->second.shelf;
      if (!next.file) continue;
      if (next.file != start.file || next.offset < end || next.offset > end + widest_gap) break;
      places.push_back(base + static_cast<std::size_t>(next.offset - start.offset));
      end = next.offset + next.size;
    }
    const auto size = static_cast<std::size_t>(end - start.offset);
    // What is missing fails its checksum.
    read_at(start.file->get(), start.offset, size, room);
    room.resize(base + size);
  }
  std::vector<std::string_view> all;
  for (auto place = places.begin(); const auto& [key, page] : *this) {
    std::string_view bytes = page.bytes;
    if (page.shelf.file) {
      bytes = std::string_view(room).substr(*place++, page.shelf.size);
      if (Shelf::checksum_of(bytes) != page.shelf.checksum) bytes = {};
    }
    all.push_back(bytes);
  }
  return all;
}

Page PageStore::Version::copy(const PageKey& key) const {
  std::string room;
  return {key, sequence, read(room)};
}

// In a large job, a search from the top of the tree misses the cache at most of its levels.
bool PageStore::merge(const Page& page, std::optional<Map::iterator>& last) {
  constexpr int most_skipped = 8;
  auto next = last.value_or(pages_.end());
  for (int step = 0; step < most_skipped && next != pages_.end() && next->first < page.key; ++step)
    ++next;
  const std::size_t before = pages_.size();
  const auto place = pages_.try_emplace(next, page.key);
  last = place;
  return merge_at({place, pages_.size() != before}, page);
}

bool PageStore::merge_at(std::pair<Map::iterator, bool> found, const Page& page) {
  constexpr std::size_t key_bytes = 16;
  const auto [place, is_new] = found;
  Version& held = place->second;
  // The bytes break ties, so that the order of merging cannot matter.
  std::string room;
  if (!is_new && (page.sequence < held.sequence ||
                  (page.sequence == held.sequence && page.bytes <= held.read(room))))
    return false;
  bytes_ += page.bytes.size() - held.bytes.size() - held.shelf.size + (is_new ? key_bytes : 0);
  held.sequence = page.sequence;
  held.shelf = {};
  // Pages grow by a byte at a time, and assigning would double their capacity.
  if (page.bytes.size() > held.bytes.capacity()) {
    held.bytes = std::string(page.bytes);
  } else {
    held.bytes = page.bytes;
  }
  return true;
}

PageStore::Range PageStore::range(std::int32_t rank, Section section) const {
  return {pages_.lower_bound({rank, section, 0}), pages_.upper_bound({rank, section, UINT64_MAX})};
}

const PageStore::Version* PageStore::find(const PageKey& key) const {
  const auto found = pages_.find(key);
  return found != pages_.end() ? &found->second : nullptr;
}

}  // namespace mpitally
