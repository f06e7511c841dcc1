// Starting, completing and freeing requests.
#include "pmpi/rules/completion.hpp"

namespace mpitally::pmpi::rules {
namespace {

void start_request(const Call& call, MPI_Request request) {
  const std::optional<Plan> planned = find_plan(request);
  const HeldOperation held(request);
  if (!planned || !held || !held->persistent) return;
  Operation& operation = *held;
  const Plan& plan = *planned;
  operation.active = true;
  operation.posted = call.left();
  if (operation.kind == Operation::Kind::send) {
    call.count_message(operation, plan.sent, mpi.concurrent);
  } else if (plan.known) {
    count_traffic(call.site(), plan.sent, plan.received, mpi.concurrent);
  } else if (operation.kind == Operation::Kind::receive) {
    operation.site = &call.site();
  }
}

// Open MPI may give a persistent request a new handle when it starts it.
void follow_restart(MPI_Request before, MPI_Request after, Ticks now) {
  if (before == after || !is_distinct(before) || !is_distinct(after)) return;
  const std::optional<Plan> plan = find_plan(before);
  std::optional<Operation> operation;
  if (const HeldOperation held(before, now); held) operation = *held;
  if (!plan || !operation) return;
  forget_request(before);
  add_operation(after, *operation);
  set_plan(after, *plan);
}

}  // namespace

MPITALLY_GENERAL_RULE(wait_one)
MPITALLY_GENERAL_RULE(test_one)
MPITALLY_GENERAL_RULE(wait_all)
MPITALLY_GENERAL_RULE(test_any)
MPITALLY_GENERAL_RULE(inspect_request)

MPITALLY_RULE(start) {
  const MPI_Request before = first_request(call);
  if (!call.forward()) return;
  follow_restart(before, first_request(call), call.entered());
  start_request(call, first_request(call));
}

MPITALLY_RULE(start_all) {
  const RequestList before(call);
  if (!call.forward()) return;
  for (int index = 0; index < before.size(); ++index) {
    const auto request = call.handle<MPI_Request>(1, index);
    follow_restart(before[index], request, call.entered());
    start_request(call, request);
  }
}

MPITALLY_RULE(test_all) {
  RequestList requests(call);
  requests.supply_statuses(call);
  const int code = call.forward_for_code();
  if (!has_results(code)) return;
  requests.count_poll(call, call.flag(2));
  if (call.flag(2) || code == MPI_ERR_IN_STATUS) requests.settle_all(call, code);
}

MPITALLY_RULE(wait_any) {
  const RequestList requests(call);
  requests.await(call);
  StatusSpace status;
  supply_status(call, status);
  if (!call.forward()) return requests.settle_freed(call);
  requests.settle_named(call, 2, 0, MPI_SUCCESS);
}

MPITALLY_RULE(complete_some) {
  RequestList requests(call);
  const bool waits = call.entry().function.kind == CallKind::wait;
  if (waits) requests.await(call);
  requests.supply_statuses(call);
  const int code = call.forward_for_code();
  if (!has_results(code)) return;
  // MPI_UNDEFINED, which is negative, if no request was active.
  const int completed = call.integer(2, 0);
  if (!waits) requests.count_poll(call, completed != 0);
  for (int element = 0; element < completed; ++element)
    requests.settle_named(call, 3, element, code);
}

// For polls whose last argument is their flag.
MPITALLY_RULE(poll_flag) {
  if (call.forward()) call.count_poll(call.flag(call.last()));
}

MPITALLY_RULE(cancel) {
  if (const HeldOperation held(first_request(call)); held) held->is_cancelled = true;
  call.forward_unchecked();
}

MPITALLY_RULE(free_request) {
  if (const HeldOperation held(first_request(call)); held && held->active && !held->is_cancelled) {
    if (held->kind == Operation::Kind::receive) call.note_unseen_arrival(*held);
  }
  forget_request(first_request(call));
  call.forward_unchecked();
}

}  // namespace mpitally::pmpi::rules
