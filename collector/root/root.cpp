#include "collector/root/root.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collector/journal/collector_pages.hpp"
#include "collector/log/cause.hpp"
#include "collector/log/log.hpp"
#include "collector/root/closing_lines.hpp"
#include "collector/root/output.hpp"
#include "collector/tracing/ring_pages.hpp"
#include "libcore/system/host_name.hpp"

namespace mpitally {

Root::Root(EventLoop& loop, wire::Digest run, std::filesystem::path wanted_output,
           double wait_seconds, Conclusion conclusion)
    : loop_(loop),
      output_(std::move(wanted_output)),
      wait_seconds_(wait_seconds),
      conclusion_(std::move(conclusion)),
      header_{.run = run, .host = host_name()},
      host_journals_(header_.run),
      // A host whose link is cut needs a few seconds to notice and to start its own journal.
      roster_(std::max(wait_seconds, 5.0)) {
  store_.shelve_from();
  open_journal();
}

void Root::open_journal() {
  const double start = steady_seconds();
  try {
    journal_ = claim_output(output_, header_, store_);
    output_ = output_of(journal_->path());
    fault_.clear();
    log_line("the journal is {}", journal_->path().string());
  } catch (const std::exception& error) {
    fault_ = cause_of(error);
    log_line("no journal: {}", fault_);
    next_journal_attempt_ = steady_seconds() + 10;
  }
  make_up_for(steady_seconds() - start);
}

// Hosts that have been looking for the root pause for a third of the time that they have looked.
void Root::make_up_for(double seconds) {
  if (seconds < 1) return;
  log_line("the root was held up for {:.1f} s", seconds);
  patient_until_ = std::max(patient_until_, steady_seconds() + 2 + seconds / 2);
}

RootAddress Root::serve(wire::Digest job, Retraction retraction) {
  retraction_ = std::move(retraction);
  has_served_ = true;
  try {
    server_.emplace(loop_, header_.run, job, output_.string(),
                    RootServer::Handlers{
                        std::bind_front(&Root::take_from_other, this),
                        [this](wire::Digest host) { roster_.hang_up(host, steady_seconds()); }});
    return server_->address();
  } catch (const std::exception& error) {
    // Without a network, the other hosts can still keep journals for us to merge.
    log_line("cannot listen for other hosts: {}", error.what());
    return {.host = header_.host, .run = header_.run, .output = output_.string()};
  }
}

void Root::retract() {
  if (const auto action = std::exchange(retraction_.retract, nullptr)) action();
}

void Root::abandon() {
  has_finished_ = true;
  draft_.reset();
  if (journal_) remove_journals({journal_->path()});
  journal_.reset();
}

// Two job steps can have one key, and a rank's pages from both must never be mixed.
bool Root::take_from_other(const std::vector<Page>& pages, std::string_view frame) {
  for (const Page& page : pages) {
    if (page.key.section != Section::identity) continue;
    const auto held = store_.get<pages::Identity>(page.key.rank);
    if (held && held->host != wire::decode<pages::Identity>(page.bytes).value_or(*held).host)
      return false;
  }
  take(pages, frame);
  return true;
}

std::int32_t Root::ranks() const {
  return store_.get<pages::Job>(shared_by_ranks).value_or(pages::Job{.ranks = 1}).ranks;
}

// A trace must leave room on the disk for the profile, which holds it once more.
bool Root::has_room_for(const Page& page) {
  constexpr std::uintmax_t reserve = 4 << 20;
  if (page.key.section != Section::ring_part || page.key.index >> 32 != pages::RingPart::trace)
    return true;
  if (has_ended_trace_) return false;
  std::error_code error;
  const std::uintmax_t free = std::filesystem::space(output_.parent_path(), error).available;
  if (free >= 2 * (store_.bytes() + 2 * page.bytes.size()) + reserve) return true;
  has_ended_trace_ = true;
  const std::string remark = wire::encode(pages::Remark{
      "The disk was nearly full, so the trace ends early, and then has only windows.", "limit"});
  take({{{shared_by_ranks, Section::remark, hash_text(0, remark) | 1}, 0, remark}});
  return false;
}

void Root::take(const std::vector<Page>& pages, std::string_view frame) {
  if (has_finished_) return;
  std::vector<const Page*> kept;
  bool a_host_finished = false;
  for (const Page& page : pages) {
    if (!has_room_for(page) || !store_.merge(page)) continue;
    kept.push_back(&page);
    if (draft_ && draft_->is_complete()) draft_.reset();
    if (page.key.section == Section::finalising) start_draft();
    if (page.key.section != Section::host) continue;
    const pages::Host host = wire::decode<pages::Host>(page.bytes).value_or(pages::Host{});
    roster_.hear({page.key.index}, host, steady_seconds());
    a_host_finished = a_host_finished || host.finished;
  }
  if (a_host_finished && journal_) journal_->expect_end();
  std::string repacked;
  if (frame.empty() || kept.size() < pages.size()) {
    PagePacker packer([&](const std::string& each) { repacked += each; });
    for (const Page* page : kept) packer.add(page->key, page->sequence, page->bytes);
    packer.flush();
    frame = repacked;
  }
  if (journal_) {
    const double start = steady_seconds();
    journal_->append(frame, [this] {
      if (server_) server_->reassure();
    });
    make_up_for(steady_seconds() - start);
  } else if (steady_seconds() > next_journal_attempt_) {
    open_journal();
  }
  if (retraction_.retract && retraction_.once_all_have_it && roster_.covers(ranks())) retract();
  // Under `mpitally run`, the launcher has yet to end.
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  if (a_host_finished && !closed_at_ && is_whole() && start_draft()) draft_->complete();
  if (a_host_finished && closed_at_) {
    conclusion_.progress();
    // Not from here, so that the host hears first that its pages are stored.
    if (roster_.all_finished()) next_check_ = loop_.after(0, [this] { consider_finishing(); });
  }
}

// Returns whether the job is small enough for one.
bool Root::start_draft() {
  constexpr std::size_t most_bytes = 1 << 20;
  if (!journal_ || store_.bytes() > most_bytes) return false;
  if (draft_) return true;
  // Nobody may be listening yet, and many unread messages would leave no room for the last.
  draft_.emplace(loop_, store_, output_, [this, next = 0.0]() mutable {
    if (steady_seconds() < next) return;
    next = steady_seconds() + std::max(wait_seconds_ / 20, 0.005);
    conclusion_.progress();
  });
  return true;
}

void Root::close(bool expect_latecomers) {
  if (closed_at_) return;
  closed_at_ = steady_seconds();
  expect_latecomers_ = expect_latecomers;
  consider_finishing();
}

void Root::read_host_journals() {
  const double start = steady_seconds();
  if (start < next_journal_search_) return;
  std::vector<std::filesystem::path> journals = journals_of(output_);
  std::erase(journals, root_journal_path(output_));
  host_journals_.read(journals, store_,
                      [this](const std::vector<Page>& pages) { take_from_other(pages, {}); });
  // Listing a folder is hard on a parallel file system.
  const double pause = start - *closed_at_ < wait_seconds_ ? 0.2 : 2;
  next_journal_search_ = start + pause + 4 * (steady_seconds() - start);
}

void Root::consider_finishing() {
  const double start_seconds = std::max(wait_seconds_, 3.0);  // of a collector
  if (has_finished_) return;
  if (!is_whole()) read_host_journals();
  const double now = steady_seconds();
  const bool out_of_patience = now - std::max(*closed_at_, roster_.last_finish()) >= wait_seconds_;
  const bool awaits_first =
      expects_a_host_ && store_.all().empty() && now - *closed_at_ < start_seconds;
  const bool all_heard_of = !awaits_first && (roster_.covers(ranks()) || !expect_latecomers_);
  const bool is_hopeless =
      now >= patient_until_ && !roster_.any_working(now) && (all_heard_of || out_of_patience);
  if (is_whole() || is_hopeless) {
    finish();
    return;
  }
  if (out_of_patience && now >= patient_until_ && !std::exchange(has_released_, true)) {
    conclusion_.release(
        {fmt::format("some hosts have not finished; if {0} does not appear, 'mpitally recover {0}' "
                     "makes it from the journal",
                     output_.string())});
  }
  next_check_ = loop_.after(out_of_patience ? 1 : 0.05, [this] { consider_finishing(); });
}

std::vector<std::string> Root::write_profile() {
  if (!journal_) open_journal();
  if (!journal_ && store_.all().empty()) return {};
  if (!journal_) return {"no profile was written: " + fault_};
  const auto remove_merged_journals = [this] {
    std::vector<std::filesystem::path> journals = host_journals_.paths();
    journals.push_back(journal_->path());
    remove_journals(journals);
  };
  if (store_.all().empty()) {
    remove_merged_journals();
    return {};
  }
  try {
    const Published published =
        draft_ ? draft_->publish() : publish_profile(store_, output_, conclusion_.progress);
    // A host that tired of waiting for our answer may have started one, with nothing new in it.
    if (is_whole()) {
      next_journal_search_ = 0;
      read_host_journals();
    }
    remove_merged_journals();
    return closing_lines(published.profile, store_, published.file);
  } catch (const std::exception& error) {
    journal_->await_disk();
    return {
        fmt::format("no profile was written: {}; 'mpitally recover {}' makes it from the journal{}",
                    cause_of(error), output_.string(),
                    journal_->is_up_to_date() ? "" : ", which lacks the end of the job")};
  }
}

void Root::finish() {
  if (has_served_) {
    next_journal_search_ = 0;
    read_host_journals();
  }
  has_finished_ = true;
  next_check_ = {};
  retract();
  server_.reset();
  std::vector<std::string> lines = write_profile();
  journal_.reset();
  for (const std::string& line : lines) log_line("{}", line);
  conclusion_.release(std::move(lines));
  draft_.reset();
  conclusion_.done();
}

}  // namespace mpitally
