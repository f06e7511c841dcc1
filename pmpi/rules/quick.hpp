// The bodies of all rules that calls.txt marks as quick.
#pragma once

#include "pmpi/rules/collectives.hpp"
#include "pmpi/rules/completion.hpp"
#include "pmpi/rules/plain.hpp"
#include "pmpi/rules/point_to_point.hpp"
