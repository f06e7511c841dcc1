#include "collector/root/draft.hpp"

#include <malloc.h>

#include <algorithm>

#include "collector/assembly/assemble.hpp"
#include "collector/log/cause.hpp"
#include "collector/log/log.hpp"

namespace mpitally {

ProfileDraft::ProfileDraft(EventLoop& loop, const PageStore& pages, std::filesystem::path output,
                           std::function<void()> progress)
    : loop_(loop), pages_(pages), output_(std::move(output)), progress_(std::move(progress)) {
  // The memory that the draft frees is kept for the end, where faulting it in anew would be a
  // third of the work.
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  soon(&ProfileDraft::step);
}

void ProfileDraft::soon(void (ProfileDraft::*work)()) {
  next_step_ = loop_.after(0, [this, work] {
    try {
      (this->*work)();
    } catch (const std::exception& error) {
      log_line("no draft: {}", cause_of(error));
      file_.reset();
    }
  });
}

void ProfileDraft::step() {
  constexpr std::size_t most_rows = 2000;  // a longer table has to be made anew in any case
  if (!file_) {
    file_.emplace(output_, progress_);
    profile_ = assemble(pages_);
    profile_.others.clear();
    tables_ = std::as_const(profile_).tables();
    std::erase_if(tables_, [](const AnyTable* table) { return table->row_count() > most_rows; });
    // The shorter a table, the likelier it is to keep its length.
    std::ranges::sort(tables_, std::greater(), &AnyTable::row_count);
  } else if (tables_.empty()) {
    file_->writer().end_draft();
    profile_ = {};
    log_line("the profile is drafted");
    return;
  } else {
    file_->writer().draft(*tables_.back());
    tables_.pop_back();
  }
  soon(&ProfileDraft::step);
}

void ProfileDraft::complete() {
  is_complete_ = true;
  soon(&ProfileDraft::fill);
}

void ProfileDraft::fill() {
  if (!file_) file_.emplace(output_, progress_);
  file_->fill(pages_);
  log_line("the profile lacks only its name");
}

Published ProfileDraft::publish() {
  next_step_ = {};
  try {
    if (file_) return file_->publish(pages_);
  } catch (const std::exception& error) {
    // The program may have tidied its folder after MPI_Finalize.
    log_line("the draft is of no use: {}", cause_of(error));
    file_.reset();
  }
  return publish_profile(pages_, output_, progress_);
}

}  // namespace mpitally
