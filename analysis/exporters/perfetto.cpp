// Chrome's trace format, with a process for each rank. A profile knows how much time went where but
// not when, so there are counter tracks and no spans.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "analysis/exporters/exporters.hpp"
#include "analysis/exporters/json_stream.hpp"
#include "analysis/format/names.hpp"
#include "analysis/metrics/timeline_steps.hpp"

namespace mpitally::analysis {
namespace {

void begin_trace_event(JsonStream& json, const char* phase, std::string_view name,
                       std::int32_t rank) {
  // Perfetto takes process 0 for the kernel's idle task.
  json.begin_object().key("ph").text(phase).key("name").text(name).key("pid").whole(rank + 1);
}

void name_process(const Profile& profile, const RankRow& rank, JsonStream& json) {
  begin_trace_event(json, "M", "process_name", rank.rank);
  json.key("args").begin_object().key("name");
  json.text(fmt::format("rank {} ({})", rank.rank, host_of(profile, rank))).end().end();
}

// A counter keeps its value until the next, so a step's value is set where the step begins.
class CounterTracks {
 public:
  CounterTracks(const Profile& profile, JsonStream& json) : profile_(profile), json_(json) {}

  void add(const TimelineStep& step) {
    if (step.rank != rank_) finish_rank();
    rank_ = step.rank;
    set("MPI", "%", step, 100 * step.mpi_share);
    set("MPI calls", "per second", step, step.call_rate);
    set("CPUs", "busy", step, step.cpus);
    set("Read", "bytes per second", step, step.read_rate);
    set("Written", "bytes per second", step, step.write_rate);
    for (std::size_t event = 0; event < step.event_rates.size(); ++event) {
      set(profile_.events[event].name, "per second", step, step.event_rates[event]);
    }
    write("Resident", {"bytes", step.end, step.resident_bytes});
  }

  // Repeats each last value where its step ends, which shows how far the readings go.
  void finish_rank() {
    for (const auto& [name, sample] : last_) write(name, sample);
    last_.clear();
  }

 private:
  struct Sample {
    const char* unit;
    double time;
    double value;
  };

  void set(std::string_view name, const char* unit, const TimelineStep& step, double value) {
    write(name, {unit, step.begin, value});
    if (!std::isnan(value)) last_[name] = {unit, step.end, value};
  }

  void write(std::string_view name, const Sample& sample) {
    if (!std::isfinite(sample.value)) return;
    begin_trace_event(json_, "C", name, rank_);
    json_.key("ts").whole(std::llround(sample.time * 1e6));
    json_.key("args").begin_object().key(sample.unit).real(sample.value).end().end();
  }

  const Profile& profile_;
  JsonStream& json_;
  std::int32_t rank_ = -1;
  std::map<std::string_view, Sample> last_;
};

}  // namespace

void export_perfetto(const Profile& profile, const ExportOptions&, std::ostream& out) {
  JsonStream json(out);
  json.begin_object().key("traceEvents").begin_array();
  for (const RankRow& rank : profile.ranks) {
    if (rank.state != RankState::missing) name_process(profile, rank, json);
  }
  CounterTracks tracks(profile, json);
  for_each_timeline_step(profile, [&](const TimelineStep& step) { tracks.add(step); });
  tracks.finish_rank();
  json.end().key("displayTimeUnit").text("ms").end();
}

}  // namespace mpitally::analysis
