#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "collector/store/hdf5_library.hpp"
#include "collector/store/hdf5_profile.hpp"
#include "collector/store/valid_text.hpp"
#include "tests/unit/store/sample_profile.hpp"

namespace mpitally {
namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Every stored value, as bytes.
std::string flattened(const Profile& profile) {
  std::string bytes;
  const auto add = [&](const Column& column, ColumnValues cells, std::size_t row) {
    if (column.type == ColumnType::text) {
      bytes += cells.at<std::string>(row) + '\0';
    } else {
      bytes.append(&cells.at<char>(row), hdf5::value_bytes(column));
    }
  };
  for (const Column& column : job_columns()) add(column, job_cells(profile.job, column), 0);
  for (const AnyTable* table : profile.tables()) {
    for (const Column& column : table->columns()) {
      for (std::size_t i = 0; i < table->row_count(); ++i) add(column, table->cells(column), i);
    }
    for (const double value : table->events().values) bytes += std::to_string(value);
    for (const float value : table->events().coverage) bytes += std::to_string(value);
  }
  return bytes;
}

class Hdf5File : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  std::string reading_error() const {
    try {
      flattened(read_hdf5(path));
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  void expect_refused(const std::function<void(Profile&)>& damage, const std::string& cause) const {
    Profile profile = sample_profile(3, 3);
    damage(profile);
    write_hdf5(profile, path);
    EXPECT_EQ(reading_error(), path + " is damaged: " + cause);
  }

  hdf5::Handle reopened() const {
    return hdf5::Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
  }

  const std::string path = testing::TempDir() + "store-" + std::to_string(getpid()) + ".h5";
};

TEST_F(Hdf5File, GivesBackEveryValueOfSmallAndChunkedTables) {
  for (const int ranks : {0, 2, 1400}) {
    Profile profile = sample_profile(ranks, 100);
    profile.job.command = std::string(100'000, 'c');
    profile.paths.edit().rows[7].path = std::string(30'000, 'p');
    write_hdf5(profile, path);
    EXPECT_TRUE(flattened(read_hdf5(path)) == flattened(profile)) << ranks << " ranks";
  }
}

// In a job of a million ranks, the chunks' index pushes the headers of long tables out of that
// cache.
TEST_F(Hdf5File, KeepsAnUnfinishedTableThatHasLeftHdf5sCache) {
  Profile profile = sample_profile(1, 1);
  const auto new_table = [&](int number, std::size_t rows) -> AnyTable& {
    AnyTable& table = profile.others.emplace_back(TableSchema{"x" + std::to_string(1000 + number)});
    table.add_column({"value", ColumnType::int64});
    table.resize(rows);
    const ColumnValues cells = table.cells(table.columns()[0]);
    for (std::size_t row = 0; row < rows; ++row)
      cells.at<std::int64_t>(row) = static_cast<std::int64_t>(row);
    return table;
  };
  for (int number = 0; number < 500; ++number) new_table(number, 2000);
  ProfileWriter writer(path);
  writer.append(new_table(500, 100'000));
  writer.finish(profile);
  EXPECT_EQ(reading_error(), "");
  EXPECT_TRUE(flattened(read_hdf5(path)) == flattened(profile));
}

TEST_F(Hdf5File, KeepsNothingOfADraftThatHasSinceChanged) {
  const std::function<void(Profile&)> changes[] = {
      [](Profile&) {},
      [](Profile& p) { p.mpi.edit().rows[1].calls = 7; },
      [](Profile& p) { p.regions.edit().events.set(2, 1, 5, 0.5); },
      [](Profile& p) { p.paths.edit().rows[1].region = "s1"; },
      [](Profile& p) { p.paths.edit().rows[1].region = "longer than before"; },
      [](Profile& p) { p.mpi.clear(); },
      [](Profile& p) { p = sample_profile(4, 3); },
      [](Profile& p) { p = sample_profile(1400, 3); },
  };
  const Profile early = sample_profile(3, 3);
  for (const auto& change : changes) {
    for (const std::size_t drafted : {std::size_t{12}, early.tables().size()}) {
      Profile late = sample_profile(3, 3);
      change(late);
      ProfileWriter writer(path);
      for (std::size_t index = 0; index < drafted; ++index) writer.draft(*early.tables()[index]);
      if (drafted == early.tables().size()) writer.end_draft();
      writer.finish(late);
      EXPECT_TRUE(flattened(read_hdf5(path)) == flattened(late)) << "change " << &change - changes;
    }
  }
}

TEST_F(Hdf5File, KeepsOnlyTheBlankTablesThatStayAsTheyAre) {
  {
    ProfileWriter writer(path);
    for (const Profile empty; const AnyTable* table : empty.tables()) writer.draft(*table);
  }
  const std::string blank = contents_of(path);
  Profile profile = sample_profile(3, 3);
  profile.peers.clear();
  profile.peers.add_column({"added", ColumnType::int64});
  const Profile wanted = profile;
  ProfileWriter writer(path, {}, blank);
  writer.draft(profile.paths);
  writer.append(profile.mpi);
  profile.mpi.clear();
  writer.finish(profile);
  const Profile found = read_hdf5(path, [](AnyTable& table) { ADD_FAILURE() << table.name(); });
  EXPECT_TRUE(flattened(found) == flattened(wanted));
  EXPECT_NE(found.peers.find("added"), nullptr);
}

TEST_F(Hdf5File, SpellsOutBytesThatAreNotUtf8) {
  Profile profile = sample_profile(1, 1);
  profile.paths.edit().rows[0].region = "caf\xc3\xa9 \xff";
  write_hdf5(profile, path);
  EXPECT_EQ(read_hdf5(path).paths[0].region, "caf\xc3\xa9 \\xff");
  EXPECT_EQ(valid_text("\xc0\x80|\xed\xa0\x80|\xe2\x82"), R"(\xc0\x80|\xed\xa0\x80|\xe2\x82)");
  EXPECT_EQ(valid_text("\xf0\x9f\x98\x80"), "\xf0\x9f\x98\x80");
}

TEST_F(Hdf5File, RefusesWhatAnalysisCouldNotIndex) {
  expect_refused([](Profile& p) { p.mpi.edit().rows[1].site_id = 3; },
                 "/mpi/site_id: row 1 refers to 3, which is not in /sites");
  expect_refused([](Profile& p) { p.regions.edit().rows[8].rank = 0; },
                 "/regions/rank: row 8 is out of order");
  expect_refused([](Profile& p) { p.paths.edit().rows[1].parent_region_id = 2; },
                 "/paths: row 1 does not follow its parent");
  expect_refused([](Profile& p) { p.ranks.edit().rows[2].state = static_cast<RankState>(9); },
                 "/ranks/state: row 2 has the unknown value 9");
  expect_refused([](Profile& p) { p.job.ranks = 4; }, "/job: it has 4 ranks, but /ranks has 3");
  expect_refused([](Profile& p) { p.events.edit().rows.pop_back(); },
                 "/regions/events: it needs a value for each row and each of /events");
}

TEST_F(Hdf5File, ToleratesMissingAndUnknownColumnsAndTables) {
  write_hdf5(sample_profile(2, 2), path);
  H5Lmove(reopened(), "mpi/seconds", H5L_SAME_LOC, "mpi/novel", H5P_DEFAULT, H5P_DEFAULT);
  H5Lmove(reopened(), "region_summary", H5L_SAME_LOC, "novel", H5P_DEFAULT, H5P_DEFAULT);
  const Profile profile = read_summarised(path);
  EXPECT_TRUE(std::isnan(profile.mpi[0].seconds));
  EXPECT_EQ(profile.region_summary[1].calls, 202);
}

TEST_F(Hdf5File, ASummaryThatItLacksIsMadeAloneAndOnlyWhenUsed) {
  Profile written = sample_profile(2, 2);
  written.mpi_summary.edit().rows[0].totals.calls = 12345;
  written.mpi.edit().rows[0].site_id = 99;  // so that reading it would throw
  write_hdf5(written, path);
  for (const char* name : {"region_summary", "site_summary"})
    H5Ldelete(reopened(), name, H5P_DEFAULT);
  const Profile profile = read_summarised(path);
  EXPECT_EQ(profile.mpi_summary[0].totals.calls, 12345);
  EXPECT_EQ(profile.region_summary[1].calls, 202);
  EXPECT_THROW(profile.site_summary.size(), std::runtime_error);
}

TEST_F(Hdf5File, RefusesColumnsOfUnequalLength) {
  write_hdf5(sample_profile(2, 2), path);
  H5Ldelete(reopened(), "mpi/seconds", H5P_DEFAULT);
  H5Lmove(reopened(), "ranks/seconds", H5L_SAME_LOC, "mpi/seconds", H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_EQ(reading_error(), path + " is damaged: /mpi/seconds: it has 2 values for 4 rows");
}

TEST_F(Hdf5File, NamesTheCauseForOtherFilesAndPrintsNothing) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(reading_error(), "cannot read " + path + ": No such file or directory");
  std::ofstream(path) << "hello";
  EXPECT_EQ(reading_error(), path + " is not a profile: it is not an HDF5 file");
  write_hdf5(sample_profile(1, 1), path);
  {
    const int version = 2;
    const hdf5::Handle file = reopened();
    H5Awrite(hdf5::Handle(H5Aopen(file, "format_version", H5P_DEFAULT)), H5T_NATIVE_INT, &version);
  }
  EXPECT_NE(reading_error().find("has format version 2"), std::string::npos);
  H5Adelete(reopened(), "format");
  EXPECT_EQ(reading_error(), path + " is not a profile: mpitally did not write this HDF5 file");
  std::filesystem::resize_file(path, 5000);
  EXPECT_NE(reading_error().find("truncated"), std::string::npos);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(Hdf5File, AChangedByteIsNoticedOrHarmless) {
  const Profile profile = sample_profile(30, 80);
  write_hdf5(profile, path);
  const std::string whole = contents_of(path);
  const std::string expected = flattened(profile);
  std::mt19937 random(2);
  for (int trial = 0; trial < 40; ++trial) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] ^= 0x10;
    std::ofstream(path) << damaged;
    if (reading_error().empty()) {
      EXPECT_TRUE(flattened(read_hdf5(path)) == expected) << "trial " << trial;
    }
  }
}

TEST_F(Hdf5File, RunningOutOfRoomThrowsAndLeavesTheProcessWell) {
  const auto write_until_there_is_room = [&] {
    const Profile profile = sample_profile(60, 80);
    std::signal(SIGXFSZ, SIG_IGN);
    int failures = 0;
    for (rlim_t room = 0;; room += 40'000) {
      const rlimit limit{room, RLIM_INFINITY};
      setrlimit(RLIMIT_FSIZE, &limit);
      try {
        write_hdf5(profile, path);
        break;
      } catch (const std::runtime_error& error) {
        if (error.what() != "cannot write " + path + ": File too large") std::exit(2);
        ++failures;
      }
    }
    std::exit(failures > 5 && flattened(read_hdf5(path)) == flattened(profile) ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(write_until_there_is_room(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace mpitally
