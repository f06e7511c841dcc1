#include "collector/root/root.hpp"

#include <gtest/gtest.h>

#include "collector/journal/collector_pages.hpp"
#include "tests/unit/collector/scratch_folder.hpp"
#include "tests/unit/collector/simulated_host.hpp"

namespace mpitally {
namespace {

// The job's only host has finished, and its launcher is still running.
class RootBeforeClosing : public testing::Test {
 protected:
  void SetUp() override {
    SimulatedHost host(0, 2, 2, 3);
    root.take(host.copies(host.step(true, true)));
    const Subscription turn = loop.after(0.001, [this] { loop.stop(); });
    loop.run();
    const auto drafts = paths_starting_with(folder / ".job.h5.tmp-");
    ASSERT_EQ(drafts.size(), 1U);
    draft = drafts[0];
  }

  Profile closed() {
    root.close(false);
    EXPECT_EQ(lines.back(), "profile written to " + output.string());
    EXPECT_EQ(paths_starting_with(folder / ""), std::vector{output});
    return read_hdf5(output);
  }

  ScratchFolder folder;
  std::filesystem::path output = folder / "job.h5";
  std::filesystem::path draft;
  std::vector<std::string> lines{""};
  int signs_of_life = 0;
  EventLoop loop;
  Root root{loop,
            {1},
            output,
            5,
            {[this] { ++signs_of_life; }, [this](auto said) { lines = said; }, [] {}}};
};

TEST_F(RootBeforeClosing, HasWrittenAllButTheName) {
  EXPECT_FALSE(std::filesystem::exists(output));
  EXPECT_EQ(read_hdf5(draft).mpi.size(), 6U);
  const ScratchFolder elsewhere;
  std::filesystem::create_hard_link(draft, elsewhere / "draft");
  EXPECT_TRUE(closed().job.complete);
  EXPECT_TRUE(std::filesystem::equivalent(elsewhere / "draft", output));
}

TEST_F(RootBeforeClosing, ShowsThatItIsAtWorkButNotForEachTable) {
  EXPECT_GT(signs_of_life, 0);
  EXPECT_LT(signs_of_life, 50);
}

TEST_F(RootBeforeClosing, StillTakesAPageThatComesLate) {
  root.take({{{shared_by_ranks, Section::remark, 1}, 0, wire::encode(pages::Remark{"Late."})}});
  EXPECT_EQ(std::ranges::count(closed().notes, "Late.", &NoteRow::text), 1);
}

TEST_F(RootBeforeClosing, WritesTheFileAgainIfAScriptHasTidiedItAway) {
  std::filesystem::remove(draft);
  EXPECT_EQ(closed().mpi.size(), 6U);
}

}  // namespace
}  // namespace mpitally
