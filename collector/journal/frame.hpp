// Journals and the links between collectors are sequences of frames:
//
//     size of the rest (4 bytes) | CRC-32 of the rest (4 bytes) | type (1 byte) | body
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "collector/journal/page_store.hpp"

namespace mpitally {

enum class FrameType : std::uint8_t {
  header = 1,
  pages,
  greeting,
  welcome,
  stored,
  refusal,
  challenge,
  clock_question,
  clock_answer,
  busy,
  handover,
};

inline constexpr std::size_t frame_prefix_bytes = 8;
inline constexpr std::size_t max_frame_bytes = 32 << 20;

std::string make_frame(FrameType type, std::string_view body);

template <class Message>
std::string make_frame(const Message& message) {
  return make_frame(Message::type, wire::encode(message));
}

struct Frame {
  FrameType type{};
  std::string_view body;
  std::string_view whole;  // with its size and checksum

  template <class Message>
  std::optional<Message> as() const {
    return type == Message::type ? wire::decode<Message>(body) : std::nullopt;
  }
};

struct FrameScan {
  enum class Result { whole, unfinished, corrupt, impossible } result;
  std::size_t bytes = 0;  // that a whole or corrupt frame takes
  Frame frame;
};

// Looks at the frame with which `bytes` starts. One larger than `limit` is impossible.
FrameScan scan_frame(std::string_view bytes, std::size_t limit = max_frame_bytes);

// Packs pages into frames. A frame is kept or lost whole, so as far as their size allows, a rank's
// pages share one, and are read as they were at one instant.
class PagePacker {
 public:
  explicit PagePacker(std::function<void(std::string)> take_frame)
      : take_frame_(std::move(take_frame)) {}

  void add(const PageKey& key, std::uint64_t sequence, std::string_view bytes);
  void flush();

 private:
  std::function<void(std::string)> take_frame_;
  std::string body_;
  std::int32_t rank_ = 0;
};

void pack_store(const PageStore& store, std::function<void(std::string)> take_frame);

// The pages of a frame; nothing if it holds anything else.
// It reuses the memory of `room`.
std::optional<std::vector<Page>> unpack_pages(const Frame& frame, std::vector<Page> room = {});

}  // namespace mpitally
