#pragma once

#include <span>

#include "collector/journal/page_store.hpp"
#include "libcore/system/hash.hpp"

namespace mpitally {

// Turns a host's readings into pages, and keeps track of those that changed.
class PageMaker {
 public:
  const PageStore& store() const { return store_; }

  template <class Content>
  void put(std::int32_t rank, const Content& content, std::uint64_t index = 0) {
    put_bytes({rank, Content::section, index}, wire::encode(content));
  }

  // Splits rows over pages, so that a change to one row resends only its neighbours. The rows
  // before `first_change` are known to be as they were.
  template <class Row>
  void put_rows(std::int32_t rank, const std::vector<Row>& rows, std::size_t rows_a_page = 32,
                std::size_t first_change = 0) {
    PageKey key{rank, Row::section, first_change / rows_a_page};
    // Pages beyond the last are emptied, since a table may shrink.
    for (auto rest = std::span(rows).subspan(key.index * rows_a_page);
         !rest.empty() || store_.find(key) != nullptr; ++key.index) {
      const std::span<const Row> some = rest.first(std::min(rows_a_page, rest.size()));
      rest = rest.subspan(some.size());
      scratch_.clear();
      wire::Encoder encoder(scratch_);
      encoder(some.size());
      for (const Row& row : some) encoder(row);
      put_bytes(key, scratch_);
    }
  }

  // Shares something between ranks and hosts, and returns the digest that stands for it.
  template <class Content>
  wire::Digest define(const Content& content) {
    const std::string bytes = wire::encode(content);
    const wire::Digest digest{hash_text(0, bytes) | 1};
    put_bytes({shared_by_ranks, Content::section, digest.bits}, bytes);
    return digest;
  }

  // The same for something that is known by `identity`, and is worth making only once.
  template <class Content, class Make>
  wire::Digest define_once(std::uint64_t identity, Make make) {
    const PageKey key{shared_by_ranks, Content::section, identity | 1};
    if (store_.find(key) == nullptr) put_bytes(key, wire::encode<Content>(make()));
    return {key.index};
  }

  // The keys of the pages that have changed since the last call, in order.
  std::vector<PageKey> take_changes();

 private:
  void put_bytes(const PageKey& key, const std::string& bytes);

  PageStore store_;
  std::vector<PageKey> changes_;
  std::uint64_t sequence_ = 0;
  std::string scratch_;
};

}  // namespace mpitally
