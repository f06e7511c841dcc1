#include "collector/journal/frame.hpp"

#include <zlib.h>

#include <cstring>

namespace mpitally {
namespace {

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace

std::string make_frame(FrameType type, std::string_view body) {
  std::string frame(frame_prefix_bytes, '\0');
  frame += static_cast<char>(type);
  frame += body;
  const std::string_view rest = std::string_view(frame).substr(frame_prefix_bytes);
  const std::uint32_t prefix[] = {static_cast<std::uint32_t>(rest.size()), checksum(rest)};
  std::memcpy(frame.data(), prefix, sizeof prefix);
  return frame;
}

FrameScan scan_frame(std::string_view bytes, std::size_t limit) {
  using Result = FrameScan::Result;
  if (bytes.size() < frame_prefix_bytes) return {Result::unfinished};
  std::uint32_t prefix[2];
  std::memcpy(prefix, bytes.data(), sizeof prefix);
  if (prefix[0] == 0 || prefix[0] > limit) return {Result::impossible};
  const std::size_t size = frame_prefix_bytes + prefix[0];
  if (bytes.size() < size) return {Result::unfinished};
  const std::string_view rest = bytes.substr(frame_prefix_bytes, prefix[0]);
  if (checksum(rest) != prefix[1]) return {Result::corrupt, size};
  return {Result::whole,
          size,
          {static_cast<FrameType>(rest[0]), rest.substr(1), bytes.substr(0, size)}};
}

void PagePacker::add(const PageKey& key, std::uint64_t sequence, std::string_view bytes) {
  constexpr std::size_t usual_bytes = 256 << 10;
  if (body_.size() > (key.rank != rank_ ? usual_bytes : max_frame_bytes / 2)) flush();
  rank_ = key.rank;
  wire::Encoder{body_}(key, sequence, bytes.size());
  body_ += bytes;
}

void PagePacker::flush() {
  if (body_.empty()) return;
  take_frame_(make_frame(FrameType::pages, body_));
  body_.clear();
}

void pack_store(const PageStore& store, std::function<void(std::string)> take_frame) {
  PagePacker packer(std::move(take_frame));
  std::string room;
  constexpr int pages_at_once = 64;
  const auto end = store.all().end();
  for (auto page = store.all().begin(); page != end;) {
    const PageStore::Range some{page, std::ranges::next(page, pages_at_once, end)};
    for (const std::string_view bytes : some.read(room)) {
      packer.add(page->first, page->second.sequence, bytes);
      ++page;
    }
  }
  packer.flush();
}

std::optional<std::vector<Page>> unpack_pages(const Frame& frame, std::vector<Page> room) {
  if (frame.type != FrameType::pages) return std::nullopt;
  wire::Decoder decoder(frame.body);
  std::size_t used = 0;
  for (; !decoder.at_end(); ++used) decoder(used < room.size() ? room[used] : room.emplace_back());
  if (!decoder.good()) return std::nullopt;
  room.resize(used);
  return room;
}

}  // namespace mpitally
