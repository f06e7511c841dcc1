#pragma once

#include <filesystem>
#include <optional>

#include "collector/journal/journal_writer.hpp"
#include "collector/journal/run_journals.hpp"
#include "collector/link/address_file.hpp"
#include "collector/link/root_server.hpp"
#include "collector/root/host_roster.hpp"

namespace mpitally {

// How a collector's work ends, for whoever waits on it.
struct Conclusion {
  std::function<void()> progress;
  // There is no more reason to wait. It may be called again, with later news.
  std::function<void(std::vector<std::string> lines)> release;
  std::function<void()> done;
};

// Takes in every host's pages, journals them, and at the end writes the profile.
class Root {
 public:
  Root(EventLoop& loop, std::filesystem::path wanted_output, double wait_seconds,
       Conclusion conclusion);

  const std::filesystem::path& output() const { return output_; }
  // Why there is no journal; empty if there is one.
  const std::string& fault() const { return fault_; }

  // Opens the root to node collectors. False if its address could not be written anywhere.
  bool serve(AddressClaim claim, wire::Digest job);

  void take(const std::vector<Page>& pages);

  // The job is ending: write the profile as soon as no host is left to wait for. Hosts that have
  // never been heard of are waited for only if `expect_latecomers`.
  void close(bool expect_latecomers);

 private:
  void open_journal();
  void read_host_journals();
  void consider_finishing();
  void finish();
  std::vector<std::string> write_profile();
  std::int32_t ranks() const;
  bool is_whole() const { return roster_.covers(ranks()) && roster_.all_finished(); }

  EventLoop& loop_;
  std::filesystem::path output_;
  double wait_seconds_;
  Conclusion conclusion_;
  JournalHeader header_;
  PageStore store_;
  std::unique_ptr<JournalWriter> journal_;
  std::string fault_;
  RunJournals host_journals_;
  HostRoster roster_;
  std::optional<AddressClaim> claim_;
  std::optional<RootServer> server_;
  Subscription next_check_;
  std::optional<double> closed_at_;
  double next_journal_attempt_ = 0;
  double next_journal_search_ = 0;
  bool expect_latecomers_ = false;
  bool has_released_ = false;
  bool has_finished_ = false;
};

}  // namespace mpitally
