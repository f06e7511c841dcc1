#pragma once

#include <filesystem>
#include <optional>

#include "collector/journal/journal_writer.hpp"
#include "collector/journal/run_journals.hpp"
#include "collector/network/root_server.hpp"
#include "collector/root/draft.hpp"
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
  // When the root's address is to be taken back: before the profile is announced, at the latest.
  struct Retraction {
    std::function<void()> retract;
    bool once_all_have_it = true;
  };

  Root(EventLoop& loop, wire::Digest run, std::filesystem::path wanted_output, double wait_seconds,
       Conclusion conclusion);

  const std::filesystem::path& output() const { return output_; }
  // Why there is no journal; empty if there is one.
  const std::string& fault() const { return fault_; }
  bool has_stored_all() const { return journal_ && journal_->is_up_to_date(); }

  // Opens the root to the node collectors of a job step: with `job` 0, of the first to call.
  RootAddress serve(wire::Digest job, Retraction retraction);

  // `frame` holds just these pages, if they came in one.
  void take(const std::vector<Page>& pages, std::string_view frame = {});

  // The root could hear no host for so long, which is not to be held against them.
  void make_up_for(double seconds);

  // Removes the journal, for a job that turned out not to be one.
  void abandon();

  // Before `close`: some host is known to be on its way, though its ranks may be dead.
  void expect_a_host() { expects_a_host_ = true; }

  // The job is ending: write the profile as soon as no host is left to wait for. Hosts that have
  // never been heard of are waited for only if `expect_latecomers`.
  void close(bool expect_latecomers);

 private:
  bool has_room_for(const Page& page);
  void open_journal();
  bool take_from_other(const std::vector<Page>& pages, std::string_view frame);
  bool start_draft();
  void retract();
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
  std::optional<ProfileDraft> draft_;
  RunJournals host_journals_;
  HostRoster roster_;
  Retraction retraction_;
  std::optional<RootServer> server_;
  Subscription next_check_;
  std::optional<double> closed_at_;
  double patient_until_ = 0;
  bool has_ended_trace_ = false;
  double next_journal_attempt_ = 0;
  double next_journal_search_ = 0;
  bool has_served_ = false;
  bool expect_latecomers_ = false;
  bool expects_a_host_ = false;
  bool has_released_ = false;
  bool has_finished_ = false;
};

}  // namespace mpitally
