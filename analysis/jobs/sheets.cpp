#include "analysis/jobs/sheets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "analysis/format/quantities.hpp"

namespace mpitally::analysis::jobs {
namespace {

template <class Item>
class SheetMaker {
 public:
  explicit SheetMaker(const std::vector<Item>& items) : items_(items) {
    sheet_.rows.resize(items.size());
  }

  // `value` is a member of an item, or a function of one.
  SheetMaker& add(Field field, auto value) {
    sheet_.fields.push_back(std::move(field));
    for (std::size_t row = 0; row < items_.size(); ++row) {
      const auto& entry = std::invoke(value, items_[row]);
      if constexpr (std::is_arithmetic_v<std::decay_t<decltype(entry)>>) {
        sheet_.rows[row].emplace_back(static_cast<double>(entry));
      } else {
        sheet_.rows[row].emplace_back(entry);
      }
    }
    return *this;
  }
  Sheet done() { return std::move(sheet_); }

 private:
  const std::vector<Item>& items_;
  Sheet sheet_;
};

Sheet sheet_of_jobs(const Survey& survey) {
  const auto title = [&](const char* text) { return survey.is_anonymous ? "" : text; };
  return SheetMaker(survey.records)
      .add({"program", "Program", "text"}, &JobRecord::program)
      .add({"user", "User", "text"}, &JobRecord::user)
      .add({"started", "Started", "date"}, &JobRecord::started)
      .add({"ranks", "Ranks", "whole"}, &JobRecord::ranks)
      .add({"cores", "", "whole"}, &JobRecord::cores)
      .add({"hosts", "", "whole"}, [](const JobRecord& job) { return job.hosts.size(); })
      .add({"seconds", "", "seconds"}, &JobRecord::seconds)
      .add({"status", "", "text"}, &JobRecord::status)
      .add({"ending", "Ending", "text"}, &JobRecord::ending)
      .add({"parallel_efficiency", "Efficiency", "ratio"}, &JobRecord::parallel)
      .add({"load_balance", "", "ratio"}, &JobRecord::load_balance)
      .add({"communication_efficiency", "", "ratio"}, &JobRecord::communication)
      .add({"hybrid_efficiency", "", "ratio"}, &JobRecord::hybrid)
      .add({"core_hours", "Core-hours", "hours"},
           [](const JobRecord& job) { return job.core_hours(job.seconds); })
      .add({"lost_core_hours", "Lost", "hours"},
           [](const JobRecord& job) { return job.core_hours(job.lost_seconds); })
      .add({"stalled_core_hours", "", "hours"},
           [](const JobRecord& job) { return job.core_hours(job.stalled_seconds); })
      .add({"cause", "Cause", "text"}, &JobRecord::cause)
      .add({"file", title("File"), "path"}, &JobRecord::file)
      .add({"job", "", "text"}, &JobRecord::id)
      .add({"command", "", "text"}, &JobRecord::command)
      .add({"batch_job", "", "text"},
           [](const JobRecord& job) { return job_and_step(job.id).first; })
      .add({"step", "", "text"}, [](const JobRecord& job) { return job_and_step(job.id).second; })
      .done();
}

Sheet sheet_of_sums(const std::vector<Totals>& sums, const std::string& key) {
  SheetMaker maker(sums);
  maker.add({key, capitalised(key), "text"}, &Totals::name)
      .add({"jobs", "Jobs", "whole"}, &Totals::count)
      .add({"core_hours", "Core-hours", "hours"}, &Totals::core_hours)
      .add({"lost_core_hours", "Lost", "hours"}, &Totals::lost_core_hours)
      .add({"lost_share", "Share lost", "percent"}, &Totals::lost_share)
      .add({"stalled_core_hours", key == "ending" ? "Standing still" : "", "hours"},
           &Totals::stalled_core_hours)
      .add({"parallel_efficiency", "Efficiency", "ratio"}, &Totals::parallel);
  if (key != "cause") maker.add({"cause", "Top cause", "text"}, &Totals::cause);
  return maker.done();
}

Sheet sheet_of_slow_hosts(const std::vector<SlowHost>& hosts) {
  return SheetMaker(hosts)
      .add({"host", "Host", "text"}, &SlowHost::name)
      .add({"slow_jobs", "Slow in", "whole"}, &SlowHost::slow_jobs)
      .add({"compared_jobs", "Of jobs", "whole"}, &SlowHost::compared_jobs)
      .add({"programs", "Programs", "whole"}, &SlowHost::programs)
      .add({"users", "Users", "whole"}, &SlowHost::users)
      .add({"slowness", "Times as long", "ratio"}, &SlowHost::slowness)
      .add({"since", "First seen", "date"}, &SlowHost::since)
      .add({"lost_core_hours", "Lost", "hours"}, &SlowHost::lost_core_hours)
      .done();
}

Sheet sheet_of_slowdowns(const std::vector<Slowdown>& slowdowns) {
  const auto joined = [](std::vector<std::string> Slowdown::*names) {
    return
        [names](const Slowdown& each) { return fmt::format("{}", fmt::join(each.*names, "; ")); };
  };
  return SheetMaker(slowdowns)
      .add({"program", "Program", "text"}, &Slowdown::program)
      .add({"user", "User", "text"}, &Slowdown::user)
      .add({"ranks", "Ranks", "whole"}, &Slowdown::ranks)
      .add({"since", "Since", "date"}, &Slowdown::since)
      .add({"until", "Until", "date"}, &Slowdown::until)
      .add({"jobs_before", "", "whole"}, &Slowdown::jobs_before)
      .add({"jobs_after", "", "whole"}, &Slowdown::jobs_after)
      .add({"seconds_before", "Before", "seconds"}, &Slowdown::seconds_before)
      .add({"seconds_after", "After", "seconds"}, &Slowdown::seconds_after)
      .add({"lost_core_hours", "Lost", "hours"}, &Slowdown::lost_core_hours)
      .add({"removed", "Gone", "path"}, joined(&Slowdown::removed))
      .add({"added", "New", "path"}, joined(&Slowdown::added))
      .done();
}

}  // namespace

Sheet make_sheet(const Survey& survey, std::string_view name) {
  if (name == "jobs") return sheet_of_jobs(survey);
  if (name == "slow_hosts") return sheet_of_slow_hosts(survey.slow_hosts);
  if (name == "slowdowns") return sheet_of_slowdowns(survey.slowdowns);
  if (name != "skipped") return sheet_of_sums(sums_by(survey, name), std::string(name));
  return SheetMaker(survey.skipped)
      .add({"file", "File", "path"}, &SkippedFile::file)
      .add({"reason", "Reason", "text"}, &SkippedFile::reason)
      .done();
}

}  // namespace mpitally::analysis::jobs
