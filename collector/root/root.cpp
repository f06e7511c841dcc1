#include "collector/root/root.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collector/assembly/assemble.hpp"
#include "collector/cause.hpp"
#include "collector/root/output.hpp"
#include "libcore/system/hash.hpp"
#include "libcore/system/host_name.hpp"

namespace mpitally {
namespace {

std::vector<std::string> closing_lines(const Profile& profile, const std::filesystem::path& file) {
  std::vector<std::string> lines;
  for (const NoteRow& note : profile.notes) {
    if (note.kind != "sampling" && note.kind != "mpi") lines.push_back(note.text);
  }
  const auto complete =
      std::count_if(profile.ranks.begin(), profile.ranks.end(),
                    [](const RankRow& rank) { return rank.state == RankState::complete; });
  lines.push_back(profile.job.complete
                      ? "profile written to " + file.string()
                      : fmt::format("profile, with {} of {} ranks complete, written to {}",
                                    complete, profile.job.ranks, file.string()));
  return lines;
}

}  // namespace

Root::Root(EventLoop& loop, std::filesystem::path wanted_output, double wait_seconds,
           Conclusion conclusion)
    : loop_(loop),
      output_(std::move(wanted_output)),
      wait_seconds_(wait_seconds),
      conclusion_(std::move(conclusion)),
      header_{.run = {hash_text(0, random_token()) | 1}, .host = host_name()},
      host_journals_(header_.run),
      // A host whose link is cut needs a few seconds to notice and to start its own journal.
      roster_(std::max(wait_seconds, 5.0)) {
  open_journal();
}

void Root::open_journal() {
  try {
    journal_ = claim_output(output_, header_, store_);
    output_ = output_of(journal_->path());
    fault_.clear();
  } catch (const std::exception& error) {
    fault_ = cause_of(error);
    next_journal_attempt_ = steady_seconds() + 10;
  }
}

bool Root::serve(AddressClaim claim, wire::Digest job) {
  try {
    server_.emplace(loop_, header_.run, job, output_.string(),
                    RootServer::Handlers{
                        [this](const std::vector<Page>& pages) { take(pages); },
                        [this](wire::Digest host) { roster_.hang_up(host, steady_seconds()); }});
    claim_ = std::move(claim);
    return claim_->publish(server_->address());
  } catch (const std::exception&) {
    // Without a network, the other hosts can still keep journals for us to merge.
    claim_ = std::move(claim);
    return claim_->publish({.host = header_.host, .run = header_.run, .output = output_.string()});
  }
}

std::int32_t Root::ranks() const {
  return store_.get<pages::Job>(shared_by_ranks).value_or(pages::Job{.ranks = 1}).ranks;
}

void Root::take(const std::vector<Page>& pages) {
  if (has_finished_) return;
  std::string frames;
  PagePacker packer([&](const std::string& frame) { frames += frame; });
  bool a_host_finished = false;
  for (const Page& page : pages) {
    if (!store_.merge(page)) continue;
    packer.add(page.key, page.sequence, page.bytes);
    if (page.key.section != Section::host) continue;
    const pages::Host host = wire::decode<pages::Host>(page.bytes).value_or(pages::Host{});
    roster_.hear({page.key.index}, host, steady_seconds());
    a_host_finished = a_host_finished || host.finished;
  }
  if (a_host_finished && journal_) journal_->expect_end();
  packer.flush();
  if (journal_) {
    journal_->append(frames);
  } else if (steady_seconds() > next_journal_attempt_) {
    open_journal();
  }
  // Once every host has the address, a kill need not leave the file behind.
  if (claim_ && roster_.covers(ranks())) claim_.reset();
  if (a_host_finished && closed_at_) {
    conclusion_.progress();
    // Not from here, so that the host hears first that its pages are stored.
    if (roster_.all_finished()) next_check_ = loop_.after(0, [this] { consider_finishing(); });
  }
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
  host_journals_.read(journals, store_, [this](const std::vector<Page>& pages) { take(pages); });
  // Listing a folder is hard on a parallel file system.
  const double pause = start - *closed_at_ < wait_seconds_ ? 0.2 : 2;
  next_journal_search_ = start + pause + 4 * (steady_seconds() - start);
}

void Root::consider_finishing() {
  if (has_finished_) return;
  if (!is_whole()) read_host_journals();
  const double now = steady_seconds();
  const bool out_of_patience = now - std::max(*closed_at_, roster_.last_finish()) >= wait_seconds_;
  const bool all_heard_of = roster_.covers(ranks()) || !expect_latecomers_;
  if (is_whole() || (!roster_.any_working(now) && (all_heard_of || out_of_patience))) {
    finish();
    return;
  }
  if (out_of_patience && !std::exchange(has_released_, true)) {
    conclusion_.release(
        {fmt::format("some hosts have not finished; if {0} does not appear, 'mpitally recover {0}' "
                     "makes it from the journal",
                     output_.string())});
  }
  next_check_ = loop_.after(out_of_patience ? 1 : 0.05, [this] { consider_finishing(); });
}

std::vector<std::string> Root::write_profile() {
  if (!journal_) open_journal();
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
    const Profile profile = assemble(store_, conclusion_.progress);
    const std::filesystem::path file = publish_profile(profile, output_, conclusion_.progress);
    // A host that tired of waiting for our answer may have started one, with nothing new in it.
    if (is_whole()) {
      next_journal_search_ = 0;
      read_host_journals();
    }
    remove_merged_journals();
    return closing_lines(profile, file);
  } catch (const std::exception& error) {
    return {
        fmt::format("no profile was written: {}; 'mpitally recover {}' makes it from the journal{}",
                    cause_of(error), output_.string(),
                    journal_->is_up_to_date() ? "" : ", which lacks the end of the job")};
  }
}

void Root::finish() {
  if (server_ || claim_) {
    next_journal_search_ = 0;
    read_host_journals();
  }
  has_finished_ = true;
  next_check_ = {};
  claim_.reset();
  server_.reset();
  std::vector<std::string> lines = write_profile();
  journal_.reset();
  conclusion_.release(std::move(lines));
  conclusion_.done();
}

}  // namespace mpitally
