#include "collector/node/page_maker.hpp"

#include <algorithm>
#include <utility>

namespace mpitally {

void PageMaker::put_bytes(const PageKey& key, const std::string& bytes) {
  const PageStore::Version* held = store_.find(key);
  if (held != nullptr && held->bytes == bytes) return;
  // A shared page is the same from every host, so the root need store only the first.
  store_.merge({key, key.rank == shared_by_ranks ? 0 : ++sequence_, bytes});
  changes_.push_back(key);
}

std::vector<PageKey> PageMaker::take_changes() {
  std::sort(changes_.begin(), changes_.end());
  changes_.erase(std::unique(changes_.begin(), changes_.end()), changes_.end());
  return std::exchange(changes_, {});
}

}  // namespace mpitally
