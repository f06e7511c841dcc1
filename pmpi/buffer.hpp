#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

namespace mpitally::pmpi {

// Working space that only grows, and that reports a lack of memory instead of throwing.
template <class Element>
class Buffer {
 public:
  // At least `size` elements, or null. Growing discards the contents and zeroes them.
  Element* reserve(std::size_t size) noexcept {
    if (size > capacity_) [[unlikely]] {
      const std::size_t capacity = std::max(size, 2 * capacity_);
      elements_.reset(new (std::nothrow) Element[capacity]());
      capacity_ = elements_ ? capacity : 0;
    }
    return elements_.get();
  }

 private:
  std::unique_ptr<Element[]> elements_;
  std::size_t capacity_ = 0;
};

}  // namespace mpitally::pmpi
