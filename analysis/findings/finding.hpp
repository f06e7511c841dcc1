#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mpitally::analysis {

// A loss of time and what to do about it. Its sentences end in full stops.
struct Finding {
  std::string kind;
  double seconds = 0;               // of the job's elapsed time
  std::vector<std::int32_t> ranks;  // those at fault, ascending; none if no rank can be blamed
  std::int32_t region_id = -1;
  std::int32_t site_id = -1;
  std::string message;
  std::vector<std::string> evidence;
  std::string advice;  // one next step

  // Its seconds are extra time outside MPI on its ranks, which later detectors do not report again.
  bool explains_excess = false;

  // What the ids stand for; detectors leave these empty.
  std::string path;
  std::string function;
  std::string site;
  std::string hot_function;  // where the ranks spend their extra time, if the samples show it
};

}  // namespace mpitally::analysis
