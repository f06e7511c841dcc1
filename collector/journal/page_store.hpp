#pragma once

#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "collector/journal/page.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

// The latest page of each key. In a large job, the ranks' rows and rings can be *shelved*: their
// bytes are then only in a journal, and are read from there when they are needed.
class PageStore {
 public:
  struct Shelf {
    std::shared_ptr<const FileDescriptor> file;
    off_t offset = 0;
    std::uint32_t size = 0;
    std::uint32_t checksum = 0;

    static std::uint32_t checksum_of(std::string_view bytes) {
      return static_cast<std::uint32_t>(std::hash<std::string_view>()(bytes));
    }
  };
  struct Version {
    std::uint64_t sequence = 0;
    mutable std::string bytes;  // empty while it is shelved
    mutable Shelf shelf;

    // Its bytes, which may then lie in `room`. None if the journal no longer has them.
    const std::string& read(std::string& room) const;
    Page copy(const PageKey& key) const;
  };
  using Map = std::pmr::map<PageKey, Version>;

  struct Range {
    Map::const_iterator first;
    Map::const_iterator last;
    auto begin() const { return first; }
    auto end() const { return last; }
    // As `Version::read` for each, but neighbours on a shelf take one system call together.
    std::vector<std::string_view> read(std::string& room) const;
  };

  // Keeps the page if it is later than the one held, and says whether it was.
  bool merge(const Page& page) { return merge_at(pages_.try_emplace(page.key), page); }
  // The same for one of many that are mostly in order. `last` is where the one before it went.
  bool merge(const Page& page, std::optional<Map::iterator>& last);

  const Map& all() const { return pages_; }
  Range range(std::int32_t rank, Section section) const;
  const Version* find(const PageKey& key) const;

  template <class Content>
  std::optional<Content> get(std::int32_t rank, std::uint64_t index = 0) const {
    const Version* page = find({rank, Content::section, index});
    std::string room;
    return page != nullptr ? wire::decode<Content>(page->read(room)) : std::nullopt;
  }

  // About the size of a journal that holds each page once.
  std::size_t bytes() const { return bytes_; }

  // Lets pages be shelved once there are so many bytes. Whoever uses such a store must `read` them.
  void shelve_from(std::size_t bytes = 128 << 20) { shelving_bytes_ = bytes; }
  bool wants_shelving() const { return bytes_ >= shelving_bytes_; }

 private:
  static std::pmr::memory_resource* node_pool();
  bool merge_at(std::pair<Map::iterator, bool> found, const Page& page);

  Map pages_{node_pool()};
  std::size_t bytes_ = 0;
  std::size_t shelving_bytes_ = SIZE_MAX;
};

}  // namespace mpitally
