// The journals of a job that is running or was killed.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "collector/journal/run_journals.hpp"
#include "collector/store/profile.hpp"

namespace mpitally {

class LeftJournals {
 public:
  // Assembling all rows of more takes seconds, and gigabytes at the largest sizes.
  static constexpr std::int32_t most_ranks_for_a_glance = 2048;

  // Reads them. `path` is a job's output, or any of its journals. Of a job with more ranks than
  // `most_in_full`, it keeps only the *outline*: the ranks' totals, and where their threads are.
  explicit LeftJournals(std::filesystem::path path, std::int32_t most_in_full = INT32_MAX);

  // Reads what they have gained. False if they are gone, or are now another job's.
  bool catch_up();
  // Throws if no rank has reported.
  Profile profile() const;

  bool is_live() const { return is_live_; }
  bool is_outline() const { return ranks_ > most_in_full_; }
  std::filesystem::path output() const;
  const RunJournals& journals() const { return run_; }
  const PageStore& pages() const { return pages_; }
  PageStore take_pages() && { return std::move(pages_); }

 private:
  void take(const Page& page, std::optional<PageStore::Map::iterator>& last);
  bool is_in_outline(const Page& page) const;

  std::filesystem::path path_;
  std::int32_t most_in_full_;
  std::int32_t ranks_ = 0;
  std::set<std::uint64_t> outline_tables_;  // the digests of their declarations
  RunJournals run_;
  PageStore pages_;
  bool is_live_ = false;
};

struct Recovery {
  std::filesystem::path profile;
  bool was_needed = false;
  std::vector<std::string> faults;  // if there are any, the journals are kept
};

// Makes the HDF5 file from the journals and then removes all else that the job left. It may be
// repeated, or interrupted at any point. Throws if the job is still running.
Recovery recover_profile(const std::filesystem::path& path);

}  // namespace mpitally
