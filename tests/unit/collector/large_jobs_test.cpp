#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "collector/assembly/assemble.hpp"
#include "collector/journal/journal_writer.hpp"
#include "collector/recovery/open_profile.hpp"
#include "collector/root/output.hpp"
#include "tests/unit/collector/scratch_folder.hpp"
#include "tests/unit/collector/simulated_host.hpp"

namespace mpitally {
namespace {

template <class Value>
bool have_same_bits(const std::vector<Value>& first, const std::vector<Value>& second) {
  return std::ranges::equal(std::as_bytes(std::span(first)), std::as_bytes(std::span(second)));
}

void expect_same_table(const AnyTable& found, const AnyTable& wanted) {
  ASSERT_EQ(found.row_count(), wanted.row_count()) << wanted.name();
  for (const Column& column : wanted.columns()) {
    ASSERT_NE(found.find(column.name), nullptr) << wanted.name() << '/' << column.name;
    const ColumnValues ours = found.cells(*found.find(column.name));
    const ColumnValues theirs = wanted.cells(column);
    with_type(column.type, [&]<class Value>(Value) {
      for (std::size_t row = 0; row < wanted.row_count(); ++row) {
        if constexpr (std::is_same_v<Value, double>) {
          if (std::isnan(ours.at<Value>(row)) && std::isnan(theirs.at<Value>(row))) continue;
        }
        ASSERT_EQ(ours.at<Value>(row), theirs.at<Value>(row))
            << wanted.name() << '/' << column.name << ", row " << row;
      }
    });
  }
  EXPECT_TRUE(have_same_bits(found.events().values, wanted.events().values)) << wanted.name();
  EXPECT_TRUE(have_same_bits(found.events().coverage, wanted.events().coverage)) << wanted.name();
}

void expect_same_tables(const Profile& found, const Profile& wanted) {
  for (const AnyTable* table : wanted.tables()) {
    ASSERT_NE(found.find(table->name()), nullptr) << table->name();
    expect_same_table(*found.find(table->name()), *table);
  }
}

class LargeJob : public testing::Test {
 protected:
  Profile written_in_parts(const PageStore& pages, std::size_t part_rows) {
    ProfileWriter file(output);
    EXPECT_TRUE(assemble_into(file, pages, {}, part_rows).mpi.empty());
    return read_hdf5(output);
  }

  void start_journal() {
    for (const auto& [key, page] : host.store().all()) root.merge(page.copy(key));
    writer = JournalWriter::create(journal, {.run = {1}}, root);
  }

  // As the root does.
  void advance(bool is_last = false, const std::function<void()>& progress = {}) {
    std::string frames;
    PagePacker packer([&](const std::string& frame) { frames += frame; });
    for (const Page& page : host.copies(host.step(true, is_last))) {
      if (root.merge(page)) packer.add(page.key, page.sequence, page.bytes);
    }
    packer.flush();
    writer->append(frames, progress);
  }

  // Returns the steps that it took.
  std::uint64_t advance_until_compacted() {
    const JournalReader reader(journal);
    std::uint64_t steps = 0;
    for (; reader.is_current() && steps < 20; ++steps) {
      advance();
      writer->await_disk();
    }
    EXPECT_FALSE(reader.is_current());
    return steps;
  }

  void overwrite_journal(std::size_t from, std::size_t bytes) const {
    std::fstream(journal, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(static_cast<std::streamoff>(from))
        .write(std::string(bytes, '\1').data(), static_cast<std::streamsize>(bytes));
  }

  ScratchFolder folder;
  std::filesystem::path output = folder / "job.h5";
  std::filesystem::path journal = folder / "job.h5.journal";
  SimulatedHost host{0, 8, 8, 100};
  PageStore root;
  std::unique_ptr<JournalWriter> writer;
};

TEST_F(LargeJob, HasTheSameFileWhenWrittenInParts) {
  // Its regions, calls and collectives fill several chunks, which parts begin and end within.
  SimulatedHost large(0, 1100, 1100, 70);
  for (int step = 1; step <= 4; ++step) large.step(step == 4, step == 4);
  const Profile whole = assemble(large.store());
  ASSERT_EQ(whole.mpi.size(), 77'000U);
  expect_same_tables(written_in_parts(large.store(), 5000), whole);
}

TEST_F(LargeJob, RealJobsHaveTheSameFileWhenWrittenRankByRank) {
  int journals = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(MPITALLY_STORED_FORMATS)) {
    if (entry.path().extension() != ".journal") continue;
    SCOPED_TRACE(entry.path());
    ++journals;
    const LeftJournals left(entry.path());
    {
      ProfileWriter file(output);
      assemble_into(file, left.pages(), {}, 1);
    }
    const Profile parted = read_hdf5(output);
    write_hdf5(left.profile(), folder / "whole.h5");
    Profile whole = read_hdf5(folder / "whole.h5");
    // Notes come in the order in which they are found.
    EXPECT_EQ(parted.notes.size(), whole.notes.size());
    whole.notes = parted.notes;
    expect_same_tables(parted, whole);
  }
  EXPECT_GE(journals, 2);
}

TEST_F(LargeJob, OneRanksRowsAreReadWithoutTheOthers) {
  SimulatedHost large(0, 700, 701, 100);
  large.step(true, true);
  const Profile whole = assemble(large.store());
  const Profile stored = written_in_parts(large.store(), 5000);
  for (const int rank : {0, 327, 655, 699, 700}) {
    EXPECT_EQ(stored.regions.of_rank(rank).size(), rank == 700 ? 0U : 100U);
    expect_same_table(stored.regions.of_rank(rank), whole.regions.of_rank(rank));
  }
  EXPECT_EQ(stored.mpi.of_rank(327)[0].calls, SimulatedHost::calls(327, 1));
  // So none of that has loaded the table.
  std::filesystem::resize_file(output, 1000);
  EXPECT_THROW(stored.regions.size(), std::runtime_error);
}

TEST_F(LargeJob, ShelvedPagesLeaveMemoryAndSurviveCompaction) {
  root.shelve_from(0);
  start_journal();
  int compactions = 0;
  for (int step = 1; step <= 20; ++step) {
    const std::uintmax_t before = std::filesystem::file_size(journal);
    advance(step == 20);
    if (step % 2 == 0) writer->await_disk();
    compactions += std::filesystem::file_size(journal) < before ? 1 : 0;
  }
  EXPECT_GE(compactions, 2);
  std::size_t held = 0;
  for (const auto& [key, page] : root.all()) held += key.rank >= 0 ? page.bytes.size() : 0;
  EXPECT_LT(held, root.bytes() / 20);
  EXPECT_EQ(root.bytes(), host.store().bytes());
  expect_same_tables(read_hdf5(publish_profile(root, output).file), assemble(host.store()));
}

TEST_F(LargeJob, ACompactionGivesSignsOfLifeWhileItLasts) {
  start_journal();
  int signs = 0;
  for (int step = 0; step < 20 && signs == 0; ++step) {
    writer->await_disk();
    advance(false, [&] { ++signs; });
  }
  writer->await_disk();
  EXPECT_GT(signs, 0);
  EXPECT_LT(std::filesystem::file_size(journal), 2 * root.bytes());
}

TEST_F(LargeJob, AShelvedPageThatWasOverwrittenIsLeftOutWithANote) {
  root.shelve_from(0);
  start_journal();
  advance(true);
  const PageStore::Range rows = root.range(3, Section::rows);
  const auto size = [](const auto& entry) { return entry.second.shelf.size; };
  const PageStore::Version& page = std::ranges::max_element(rows, {}, size)->second;
  overwrite_journal(page.shelf.offset + page.shelf.size - 3, 3);
  const Profile profile = assemble(root);
  ASSERT_EQ(profile.notes.size(), 1U);
  EXPECT_EQ(profile.notes[0].kind, "damage");
  EXPECT_EQ(profile.notes[0].first_rank, 3);
  EXPECT_EQ(profile.mpi.size() + profile.regions.size(), 1600U - 64);
}

TEST_F(LargeJob, AFollowerReadsOnlyWhatIsNew) {
  start_journal();
  advance();
  ProfileFollower follower(output);
  EXPECT_EQ(follower.read().mpi[0].calls, SimulatedHost::calls(0, 1));
  overwrite_journal(100, std::filesystem::file_size(journal) - 100);
  advance();
  const Profile later = follower.read();
  EXPECT_EQ(later.mpi[0].calls, SimulatedHost::calls(0, 2));
  EXPECT_TRUE(later.notes.empty());
  EXPECT_TRUE(later.job.live);
}

TEST_F(LargeJob, AFollowerSkipsWhatACompactionHasCopied) {
  start_journal();
  ProfileFollower follower(output);
  advance();
  follower.read();
  std::uint64_t steps = 1 + advance_until_compacted();
  overwrite_journal(100, 1000);
  advance();
  const Profile later = follower.read();
  EXPECT_EQ(later.mpi[0].calls, SimulatedHost::calls(0, ++steps));
  EXPECT_TRUE(later.notes.empty());
  EXPECT_THROW(open_profile(output), std::runtime_error);
}

TEST_F(LargeJob, AFollowerThatMissedACompactionReadsTheJournalAnew) {
  start_journal();
  ProfileFollower follower(output);
  advance();
  follower.read();
  std::uint64_t steps = 1 + advance_until_compacted();
  steps += advance_until_compacted();
  EXPECT_EQ(follower.read().mpi[0].calls, SimulatedHost::calls(0, steps));
}

TEST_F(LargeJob, AFollowerKeepsUpThroughCompactionsAndToTheFile) {
  start_journal();
  ProfileFollower follower(output, 4);
  for (std::uint64_t step = 1; step <= 12; ++step) {
    advance(step == 12);
    writer->await_disk();
    const Profile outline = follower.read();
    EXPECT_TRUE(follower.is_outline());
    EXPECT_EQ(outline.ranks[7].mpi_calls, SimulatedHost::calls(7, step));
    EXPECT_EQ(outline.threads.size(), 8U);
    EXPECT_TRUE(outline.mpi.empty());
  }
  publish_profile(root, output);
  EXPECT_EQ(follower.read().mpi.size(), 800U);
  EXPECT_FALSE(follower.is_outline());
}

}  // namespace
}  // namespace mpitally
