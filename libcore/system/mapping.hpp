#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

namespace mpitally {

// Owns a shared mapping of the start of a file.
class Mapping {
 public:
  Mapping() = default;
  // Empty, with errno set, if the mapping fails.
  Mapping(int descriptor, std::size_t size, int protection) {
    void* address = ::mmap(nullptr, size, protection, MAP_SHARED, descriptor, 0);
    if (address == MAP_FAILED) return;
    data_ = static_cast<std::byte*>(address);
    size_ = size;
  }
  Mapping(Mapping&& other) noexcept { swap(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    Mapping(std::move(other)).swap(*this);
    return *this;
  }
  ~Mapping() {
    if (data_ != nullptr) ::munmap(data_, size_);
  }

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  void swap(Mapping& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mpitally
