#include "collector/node/host_merger.hpp"

#include <gtest/gtest.h>

#include "collector/assembly/assemble.hpp"

namespace mpitally {
namespace {

// A collector of a job with four ranks, which all call one site.
struct MergingHost {
  explicit MergingHost(std::uint64_t number) : id{number} {
    pages.put(shared_by_ranks, pages::Job{.ranks = 4});
    pages.put(after_all_ranks, pages::Host{.name = "node" + std::to_string(number)}, number);
  }

  void read(int rank, std::vector<pages::SizeCount> sizes, std::string name = "") {
    std::vector<sent::MpiRow> calls{{.site_id = site, .calls = 1, .sizes = std::move(sizes)}};
    std::vector<sent::MemberRow> members{{{5}, rank, 1, std::move(name), 4}};
    merger.take_sizes(calls, taken[rank]);
    merger.take_names(members, rank);
    EXPECT_TRUE(calls[0].sizes.empty() && members[0].name.empty());
    pages.put_table(rank, calls);
    pages.put_table(rank, members);
    pages.put(rank, pages::Identity{.host = id, .started = 1e9});
    pages.put(rank, pages::Status{.seconds_per_tick = 1e-9});
    merger.put(pages, id);
  }

  void send_to(PageStore& root, std::int32_t from_rank = shared_by_ranks) const {
    for (const auto& [key, page] : pages.store().all()) {
      if (key.rank >= from_rank) root.merge(page.copy(key));
    }
  }

  wire::Digest id;
  PageMaker pages;
  wire::Digest site = pages.define(pages::Site{"MPI_Send"});
  HostMerger merger;
  std::map<int, HostMerger::TakenSizes> taken;
};

class MergingHosts : public testing::Test {
 protected:
  using Histogram = std::map<std::int64_t, std::int64_t>;

  Profile profile() {
    first.send_to(root);
    second.send_to(root);
    return assemble(root);
  }
  Histogram histogram() {
    Histogram messages;
    const Profile made = profile();
    for (const MessageSizeRow& row : made.message_sizes) messages[row.least_bytes] = row.messages;
    return messages;
  }

  MergingHost first{1001};
  MergingHost second{2001};
  PageStore root;
};

TEST_F(MergingHosts, CountEachMessageOnceHoweverOftenItsRankIsRead) {
  first.read(0, {{4, 10}});
  first.read(1, {{4, 200}});
  second.read(2, {{11, 3000}});
  EXPECT_EQ(histogram(), (Histogram{{8, 210}, {1024, 3000}}));
  first.read(0, {{1, 7}, {4, 15}});
  first.read(1, {{4, 200}});
  EXPECT_EQ(histogram(), (Histogram{{1, 7}, {8, 215}, {1024, 3000}}));
}

TEST_F(MergingHosts, KeepTheLatestNameOfTheLowestRankThatHasOne) {
  first.read(0, {});
  first.read(3, {}, "three");
  second.read(2, {}, "two");
  second.read(1, {}, "one");
  second.read(2, {}, "two");
  EXPECT_EQ(profile().communicators[0].name, "one");
  second.read(1, {}, "renamed");
  EXPECT_EQ(profile().communicators[0].name, "renamed");
  EXPECT_EQ(profile().communicators[0].size, 4);
}

TEST_F(MergingHosts, KeepTheNameOfRank0WhicheverHostHasIt) {
  for (const auto& [with, without] : {std::pair(1, 2), std::pair(2, 1)}) {
    first = MergingHost(with);
    second = MergingHost(without);
    root = {};
    first.read(0, {}, "solver");
    second.read(1, {});
    EXPECT_EQ(profile().communicators[0].name, "solver");
  }
}

TEST_F(MergingHosts, ResendOnlyThePageThatHasChanged) {
  std::vector<sent::MpiRow> calls(200);
  for (const std::uint64_t more : {0, 1}) {
    for (std::uint64_t at = 0; at < calls.size(); ++at)
      calls[at] = {.site_id = {at + 1}, .sizes = {{4, at == 150 ? 1 + more : 1}}};
    first.pages.take_changes();
    first.merger.take_sizes(calls, first.taken[0]);
    first.merger.put(first.pages, first.id);
    EXPECT_EQ(first.pages.take_changes().size(), more == 0 ? 4U : 1U);
  }
}

TEST_F(MergingHosts, LeaveOutAHostWhoseRanksWereRefused) {
  first.read(0, {{4, 10}});
  MergingHost stranger(3001);
  stranger.read(0, {{4, 500}}, "of another step");
  stranger.send_to(root, of_hosts);
  EXPECT_EQ(histogram(), (Histogram{{8, 10}}));
  EXPECT_EQ(profile().communicators[0].name, "");
}

}  // namespace
}  // namespace mpitally
