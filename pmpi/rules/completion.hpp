// Completing requests. That clears the caller's handles, so they are copied first.
#pragma once

#include <algorithm>
#include <utility>

#include "pmpi/fortran_index.hpp"
#include "pmpi/rule.hpp"

namespace mpitally::pmpi::rules {

[[gnu::always_inline]] inline void await_request(const Call& call, MPI_Request request) {
  const HeldOperation held(request);
  if (!held || !held->active) return;
  const Operation& operation = *held;
  if (operation.kind == Operation::Kind::collective) {
    call.await_collective(operation.communicator, operation.sequence);
  } else if (operation.kind != Operation::Kind::file_read) {
    call.await_message(operation);
  }
}

enum class Outcome {
  completed,
  failed,
  seen_complete,  // but the handle stays
};

// `status_index` is read only for an operation whose size was not known when it was posted.
[[gnu::always_inline]] inline void settle(const Call& call, MPI_Request request, int status_index,
                                          Outcome outcome = Outcome::completed) {
  HeldOperation held(request, call.entered());
  if (!held) return;
  Operation& operation = *held;
  const bool is_read = operation.kind == Operation::Kind::file_read;
  const bool arrives = is_read || operation.kind == Operation::Kind::receive;
  if (arrives && operation.active && operation.site != nullptr && outcome != Outcome::failed) {
    const MPI_Status status = read_status(call, status_index);
    // Only the size is defined in the status of a read.
    if (is_read || (!status_cancelled(status) && status.MPI_SOURCE != MPI_PROC_NULL)) {
      const std::uint64_t bytes = status_bytes(status);
      count_received(*operation.site, bytes, mpi.concurrent);
      if (!is_read) call.note_arrival(operation, operation.posted, status, bytes);
    }
    if (is_read && operation.file != nullptr)
      rank::count_mpi_file_arrival(*operation.file, status_bytes(status));
  } else if (operation.active && operation.kind == Operation::Kind::send) {
    call.note_departure(operation);
  } else if (operation.active && operation.kind == Operation::Kind::collective &&
             !operation.persistent) {
    call.note_collective(operation.communicator, operation.sequence, segment::is_completed);
  }
  operation.active = false;
  if (!operation.persistent && outcome != Outcome::seen_complete) held.erase();
}

// The request that the first argument points to. The MPI has yet to check the pointer.
[[gnu::always_inline]] inline MPI_Request first_request(const Call& call) {
  return call.word(0) == 0 ? mpi.request_null : call.handle<MPI_Request>(0, 0);
}

// The requests of a call whose first arguments are a count and an array, as they were on entry.
// It keeps no reference to the Call, which would force that out of registers.
class RequestList {
 public:
  [[gnu::always_inline]] explicit RequestList(const Call& call)
      : size_(call.integer(0)), requests_(call.own().few_requests) {
    if (size_ < 0 || call.word(1) == 0) [[unlikely]] {
      size_ = 0;
    }
    if (size_ == 1) [[likely]] {
      *requests_ = call.handle<MPI_Request>(1, 0);
      return;
    }
    if (size_ > WrapperThread::few)
      requests_ = call.own().requests.reserve(static_cast<std::size_t>(size_));
    if (requests_ == nullptr) size_ = 0;
    if (call.fortran() || size_ <= WrapperThread::few) [[likely]] {
      for (int index = 0; index < size_; ++index) {
        requests_[index] = call.handle<MPI_Request>(1, index);
        // Keeps the compiler from making this a call of memcpy, which takes longer for so few.
        asm("" ::: "memory");
      }
    } else {
      std::copy_n(call.pointer<MPI_Request>(1), size_, requests_);
    }
  }

  [[gnu::always_inline]] void await(const Call& call) const {
    for (int index = 0; index < std::min(size_, most_awaited); ++index)
      await_request(call, requests_[index]);
  }
  [[gnu::always_inline]] void count_poll(const Call& call, bool found) const {
    if (call.count_poll(found)) await(call);
  }

  int size() const { return size_; }
  MPI_Request operator[](int index) const { return requests_[index]; }

  // Returns whether it did.
  [[gnu::always_inline]] bool supply_statuses(const Call& call) {
    if (size_ == 0 || !ignores_statuses(call)) return false;
    if (size_ <= WrapperThread::few) [[likely]] {
      call.word(call.last()) = to_word(&call.own().few_statuses[0]);
    } else if (StatusSpace* space = call.own().statuses.reserve(static_cast<std::size_t>(size_))) {
      call.word(call.last()) = to_word(space);
    } else {
      size_ = 0;
    }
    return size_ != 0;
  }

  // After a call with one status a request.
  [[gnu::always_inline]] void settle_all(const Call& call, int code) const {
    for (int index = 0; index < size_; ++index) settle_one(call, index, index, code);
  }

  // After a call that names the request by an element of the argument at `index_at`.
  [[gnu::always_inline]] void settle_named(const Call& call, int index_at, int element,
                                           int code) const {
    const int index =
        call.integer(index_at, element) - (call.fortran() ? first_fortran_index(call.entry()) : 0);
    if (index >= 0 && index < size_) settle_one(call, index, element, code);
  }

  // After an error of a call with one status: it has freed the request that failed, if any did.
  [[gnu::always_inline]] void settle_freed(const Call& call) const {
    for (int index = 0; index < size_; ++index) {
      if (call.handle<MPI_Request>(1, index) != requests_[index])
        settle(call, requests_[index], 0, Outcome::failed);
    }
  }

 private:
  // Looking up every request of a long list would cost more than a quick wait does.
  static constexpr int most_awaited = 64;

  [[gnu::always_inline]] void settle_one(const Call& call, int index, int status_index,
                                         int code) const {
    if (code == MPI_ERR_IN_STATUS) [[unlikely]] {
      code = read_status(call, status_index).MPI_ERROR;
      if (code == MPI_ERR_PENDING) return;
    }
    settle(call, requests_[index], status_index,
           code == MPI_SUCCESS ? Outcome::completed : Outcome::failed);
  }

  int size_;
  MPI_Request* requests_;
};

// Whether a call on several requests has written its results.
inline bool has_results(int code) {
  return code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS;
}

// An error frees the request, unless it was in the arguments.
[[gnu::always_inline]] inline void settle_failure(const Call& call, MPI_Request request) {
  if (first_request(call) != request) settle(call, request, 0, Outcome::failed);
}

MPITALLY_RULE_BODY(wait_one) {
  const MPI_Request request = first_request(call);
  await_request(call, request);
  StatusSpace status;
  supply_status(call, status);
  if (call.forward()) {
    settle(call, request, 0);
  } else {
    settle_failure(call, request);
  }
}

MPITALLY_RULE_BODY(test_one) {
  const MPI_Request request = first_request(call);
  StatusSpace status;
  supply_status(call, status);
  if (!call.forward()) [[unlikely]] {
    return settle_failure(call, request);
  }
  const bool found = call.flag(1);
  if (call.count_poll(found)) await_request(call, request);
  if (found) settle(call, request, 0);
}

MPITALLY_RULE_BODY(inspect_request) {
  const auto request = call.handle<MPI_Request>(0);
  StatusSpace status;
  supply_status(call, status);
  if (!call.forward()) return;
  if (call.count_poll(call.flag(1))) await_request(call, request);
  if (call.flag(1)) settle(call, request, 0, Outcome::seen_complete);
}

MPITALLY_RULE_BODY(wait_all) {
  RequestList requests(call);
  requests.await(call);
  const bool supplied = requests.supply_statuses(call);
  // Open MPI's Fortran bindings pass statuses of their own in any case.
  Waitall& state = call.own().waitall;
  if (may_be_open_mpi)
    state = supplied && !call.fortran() ? Waitall::with_our_statuses : Waitall::with_own_statuses;
  int code = call.forward_for_code();
  if (may_be_open_mpi && std::exchange(state, Waitall::none) == Waitall::failed) [[unlikely]] {
    if (code == MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
  }
  if (has_results(code)) requests.settle_all(call, code);
}

MPITALLY_RULE_BODY(test_any) {
  const RequestList requests(call);
  StatusSpace status;
  supply_status(call, status);
  if (!call.forward()) [[unlikely]] {
    return requests.settle_freed(call);
  }
  const bool found = call.flag(3);
  requests.count_poll(call, found);
  if (found) requests.settle_named(call, 2, 0, MPI_SUCCESS);
}

}  // namespace mpitally::pmpi::rules
