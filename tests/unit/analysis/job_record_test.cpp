#include "analysis/jobs/job_record.hpp"

#include <gtest/gtest.h>

#include "tests/unit/analysis/made_job.hpp"

namespace mpitally::analysis::jobs {
namespace {

TEST(JobRecord, AnOutlineHasEfficienciesAndBusyCoresButNoVerdict) {
  MadeJob job({100, 50}, 100);
  job.rank(0).busy_threads = 3;
  job.rank(0).affinity = "4-7";
  summarise(job.profile);
  const JobRecord record = record_job(job.profile, Scrutiny::outline);
  EXPECT_EQ(record.cores, 4);
  EXPECT_DOUBLE_EQ(record.parallel, 0.75);
  EXPECT_EQ(record.cause, "");
  EXPECT_TRUE(std::isnan(record.lost_seconds));
  EXPECT_EQ(record_job(job.profile, Scrutiny::findings).cause, "straggler");
}

TEST(JobRecord, OnlyANumberAfterADotIsAStep) {
  using Parts = std::pair<std::string, std::string>;
  EXPECT_EQ(job_and_step("4711.10"), Parts("4711", "10"));
  EXPECT_EQ(job_and_step("4711"), Parts("4711", ""));
  EXPECT_EQ(job_and_step("4711.pbs01"), Parts("4711.pbs01", ""));
}

}  // namespace
}  // namespace mpitally::analysis::jobs
