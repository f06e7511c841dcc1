#pragma once

#include <map>
#include <optional>
#include <vector>

#include "collector/journal/page.hpp"

namespace mpitally {

// The latest page of each key.
class PageStore {
 public:
  struct Version {
    std::uint64_t sequence = 0;
    std::string bytes;
  };
  using Map = std::map<PageKey, Version>;

  struct Range {
    Map::const_iterator first;
    Map::const_iterator last;
    auto begin() const { return first; }
    auto end() const { return last; }
  };

  // Keeps the page if it is later than the one held, and says whether it was.
  bool merge(const Page& page);

  const Map& all() const { return pages_; }
  Range range(std::int32_t rank, Section section) const;
  const Version* find(const PageKey& key) const;

  template <class Content>
  std::optional<Content> get(std::int32_t rank, std::uint64_t index = 0) const {
    const Version* page = find({rank, Content::section, index});
    return page != nullptr ? wire::decode<Content>(page->bytes) : std::nullopt;
  }

  // About the size of a journal that holds each page once.
  std::size_t bytes() const { return bytes_; }

 private:
  Map pages_;
  std::size_t bytes_ = 0;
};

}  // namespace mpitally
