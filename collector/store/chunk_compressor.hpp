#pragma once

#include <zlib.h>

#include <cstddef>
#include <span>
#include <vector>

namespace mpitally {

// Makes what HDF5's shuffle and deflate filters would, several times faster: the low bytes of
// measured values are noise, on which deflate is slowest and gains nothing, so those are stored.
class ChunkCompressor {
 public:
  ChunkCompressor();
  ChunkCompressor(const ChunkCompressor&) = delete;
  ChunkCompressor& operator=(const ChunkCompressor&) = delete;
  ~ChunkCompressor();

  // `values` are of `width` bytes each; a width of 1 leaves out the shuffle. The result is valid
  // until the next call.
  std::span<const unsigned char> compress(std::span<const std::byte> values, std::size_t width);

 private:
  void add_plane();
  void add(unsigned char* bytes, std::size_t count, int level);

  z_stream stream_{};
  std::vector<unsigned char> plane_;  // one byte of each value
  std::vector<unsigned char> output_;
};

}  // namespace mpitally
