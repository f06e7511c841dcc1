#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

namespace mpitally::gpus {

// The time that some intervals cover, which may come in any order. Old ones are merged into one
// span that keeps only how much of it is covered, so memory is bounded. An interval that begins or
// ends within that span is taken to meet an even share of it.
class IntervalUnion {
 public:
  explicit IntervalUnion(std::size_t most_spans = 4096) : most_spans_(most_spans) {}

  // Returns by how much the covered time grows.
  std::uint64_t add(std::uint64_t start, std::uint64_t end) {
    if (end <= start) return 0;
    const auto first = std::ranges::upper_bound(spans_, start, {}, &Span::end);
    auto last = first;
    Span joined{start, end, 0};
    std::uint64_t gain = end - start;
    for (; last != spans_.end() && last->start < end; ++last) {
      gain -= last->covered_within(start, end);
      joined = {std::min(joined.start, last->start), std::max(joined.end, last->end),
                joined.covered + last->covered};
    }
    joined.covered += gain;
    spans_.insert(spans_.erase(first, last), joined);
    if (spans_.size() > most_spans_) {
      spans_[1] = {spans_[0].start, spans_[1].end, spans_[0].covered + spans_[1].covered};
      spans_.pop_front();
    }
    return gain;
  }

 private:
  struct Span {
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t covered;

    std::uint64_t covered_within(std::uint64_t from, std::uint64_t to) const {
      const std::uint64_t overlap = std::min(end, to) - std::max(start, from);
      if (overlap == end - start) return covered;
      const double density = static_cast<double>(covered) / static_cast<double>(end - start);
      return std::min(overlap, static_cast<std::uint64_t>(static_cast<double>(overlap) * density));
    }
  };

  std::size_t most_spans_;
  std::deque<Span> spans_;
};

}  // namespace mpitally::gpus
