#pragma once

#include "pmpi/rule.hpp"

namespace mpitally::pmpi::rules {

// For calls that are only counted and timed.
Word plain(Invocation& invocation);

MPITALLY_RULE_BODY(plain) {
  call.forward_unchecked();
}

}  // namespace mpitally::pmpi::rules
