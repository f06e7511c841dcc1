#include "collector/store/chunk_compressor.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>

namespace mpitally {

ChunkCompressor::ChunkCompressor() {
  if (deflateInit(&stream_, Z_BEST_SPEED) != Z_OK) throw std::bad_alloc();
}

ChunkCompressor::~ChunkCompressor() {
  deflateEnd(&stream_);
}

std::span<const unsigned char> ChunkCompressor::compress(std::span<const std::byte> values,
                                                         std::size_t width) {
  constexpr std::size_t room_for_block_headers = 1024;
  deflateReset(&stream_);
  output_.resize(values.size() + values.size() / 4 + room_for_block_headers);
  stream_.next_out = output_.data();
  stream_.avail_out = static_cast<uInt>(output_.size());

  const std::size_t count = values.size() / width;
  plane_.resize(count);
  unsigned char* const plane = plane_.data();
  for (std::size_t byte = 0; byte < width; ++byte) {
    for (std::size_t i = 0; i < count; ++i) {
      plane[i] = static_cast<unsigned char>(values[i * width + byte]);
    }
    add_plane();
  }
  if (deflate(&stream_, Z_FINISH) != Z_STREAM_END) throw std::runtime_error("zlib failed");
  return {output_.data(), stream_.total_out};
}

// The start of the plane shows whether the rest is worth compressing.
void ChunkCompressor::add_plane() {
  const std::size_t trial = std::min<std::size_t>(plane_.size(), 2048);
  const auto before = stream_.total_out;
  add(plane_.data(), trial, Z_BEST_SPEED);
  const bool shrinks = stream_.total_out - before < trial / 3;
  add(plane_.data() + trial, plane_.size() - trial, shrinks ? Z_BEST_SPEED : Z_NO_COMPRESSION);
}

void ChunkCompressor::add(unsigned char* bytes, std::size_t count, int level) {
  if (count == 0) return;
  if (deflateParams(&stream_, level, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::runtime_error("zlib failed");
  }
  stream_.next_in = bytes;
  stream_.avail_in = static_cast<uInt>(count);
  if (deflate(&stream_, Z_BLOCK) != Z_OK || stream_.avail_in != 0) {
    throw std::runtime_error("zlib failed");
  }
}

}  // namespace mpitally
