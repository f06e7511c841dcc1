#pragma once

#include <cstdint>

#include "pmpi/call.hpp"

namespace mpitally::pmpi {

// One instance of a collective call: its communicator, and its number there.
class Collective {
 public:
  // Before the call is forwarded.
  [[gnu::always_inline]] explicit Collective(const Call& call)
      : communicator_(call.known_communicator()) {
    if (communicator_ == nullptr) return;
    number();
    call.await_first_collective(id_, sequence_);
  }

  // After success. False only if memory has run out.
  [[gnu::always_inline]] bool confirm(const Call& call) {
    if (communicator_ != nullptr) [[likely]] {
      return true;
    }
    communicator_ = add_parentless_communicator(call.communicator());
    if (communicator_ != nullptr) number();
    return communicator_ != nullptr;
  }

  Communicator& communicator() const { return *communicator_; }

  Operation operation() const {
    Operation posted;
    posted.kind = Operation::Kind::collective;
    posted.communicator = id_;
    posted.sequence = sequence_;
    return posted;
  }

  // Puts it into the ring. Without data, every rank needs every other.
  [[gnu::always_inline]] void note(const Call& call, bool moves = false, std::uint64_t sent = 0,
                                   std::uint64_t received = 0) const {
    const unsigned flags = (!moves || sent != 0 ? segment::gives_data : 0) |
                           (!moves || received != 0 ? segment::takes_data : 0) |
                           segment::is_posted |
                           (call.entry().form != Form::nonblocking ? segment::is_completed : 0);
    call.note_collective(id_, sequence_, flags, sent != 0 ? sent : received);
  }

  [[gnu::always_inline]] void sample(const Call& call) const {
    CollectiveSampler& sampler = call.own().sampler;
    const Shape& shape = communicator_->shape();
    if (!sampler.wants(id_, sequence_) || !call.recorded()) return;
    if (shape.size == 1 && !shape.inter) return;
    if (sampler.attached() || add_collective_sample(call.thread())) {
      sampler.add(id_, sequence_, call.duration(), call.site().head.id);
    }
  }

 private:
  [[gnu::always_inline]] void number() {
    id_ = communicator_->id();
    sequence_ = communicator_->next_collective();
  }

  Communicator* communicator_;
  std::uint64_t id_ = 0;
  std::uint64_t sequence_ = 0;
};

}  // namespace mpitally::pmpi
