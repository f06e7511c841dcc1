#include "collector/journal/page_store.hpp"

namespace mpitally {

bool PageStore::merge(const Page& page) {
  constexpr std::size_t key_bytes = 16;
  const auto [place, is_new] = pages_.try_emplace(page.key);
  Version& held = place->second;
  // The bytes break ties, so that the order of merging cannot matter.
  if (!is_new && std::tie(page.sequence, page.bytes) <= std::tie(held.sequence, held.bytes))
    return false;
  bytes_ += page.bytes.size() - held.bytes.size() + (is_new ? key_bytes : 0);
  held.sequence = page.sequence;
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
