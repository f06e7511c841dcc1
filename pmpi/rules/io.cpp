// Writes count as bytes sent. Reads count as bytes received, from their status, since a file may
// end early.
#include "pmpi/rule.hpp"

namespace mpitally::pmpi::rules {

MPITALLY_RULE(write_file) {
  if (call.forward()) count_traffic(call.site(), call.bytes(call.entry().datatype_at - 1), 0);
}

MPITALLY_RULE(read_file) {
  StatusSpace status;
  supply_status(call, status);
  if (call.forward()) count_received(call.site(), status_bytes(read_status(call)));
}

MPITALLY_RULE(post_file_read) {
  Operation read;
  read.kind = Operation::Kind::file_read;
  read.site = &call.site();
  if (call.forward()) call.follow_request(read);
}

}  // namespace mpitally::pmpi::rules
