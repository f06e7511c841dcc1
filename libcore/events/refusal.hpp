#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace mpitally::events {

enum class Cause : std::uint8_t {
  malformed,
  unknown_name,
  no_pmu,
  unsupported,  // there is a PMU, but it lacks this event
  denied,
  conflict,
  limit,  // of descriptors or counters
  system,
};

// Why an event cannot be counted.
struct Refusal {
  Cause cause = Cause::system;
  std::string reason;
  int error_number = 0;
};

// A value, or why there is none.
template <class Value>
class Result {
 public:
  Result(Value value) : value_(std::move(value)), good_(true) {}
  Result(Refusal refusal) : refusal_(std::move(refusal)) {}

  explicit operator bool() const { return good_; }
  Value& operator*() { return value_; }
  const Value& operator*() const { return value_; }
  Value* operator->() { return &value_; }
  const Value* operator->() const { return &value_; }
  const Refusal& refusal() const { return refusal_; }

 private:
  Value value_{};
  Refusal refusal_;
  bool good_ = false;
};

}  // namespace mpitally::events
