#include "libcore/system/process_usage.hpp"

#include <dirent.h>
#include <unistd.h>

#include <charconv>
#include <memory>
#include <string_view>

#include "libcore/system/small_file.hpp"

namespace mpitally {
namespace {

std::string proc_path(pid_t pid, const std::string& rest) {
  return "/proc/" + std::to_string(pid) + '/' + rest;
}

std::int64_t leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  std::int64_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::int64_t number_after(std::string_view text, std::string_view label, std::int64_t unit = 1) {
  const std::size_t found = text.find(label);
  const std::int64_t number =
      found == std::string_view::npos ? -1 : leading_number(text.substr(found + label.size()));
  return number < 0 ? -1 : number * unit;
}

// The second field is the program's name in brackets, and may hold any character.
std::int64_t stat_field(std::string_view stat, int number) {
  std::size_t position = stat.rfind(')');
  for (int field = 2; field < number && position != std::string_view::npos; ++field) {
    position = stat.find(' ', position + 1);
  }
  return position == std::string_view::npos ? -1 : leading_number(stat.substr(position));
}

}  // namespace

std::optional<ProcessUsage> read_process_usage(pid_t pid) {
  return parse_process_usage(read_small_file(proc_path(pid, "stat")).value_or(""),
                             read_small_file(proc_path(pid, "io")).value_or(""));
}

std::optional<ProcessUsage> parse_process_usage(std::string_view stat, std::string_view io) {
  if (stat_field(stat, 24) < 0) return std::nullopt;
  const std::int64_t hertz = ::sysconf(_SC_CLK_TCK);
  return ProcessUsage{
      .user_ms = stat_field(stat, 14) * 1000 / hertz,
      .system_ms = stat_field(stat, 15) * 1000 / hertz,
      .minor_faults = stat_field(stat, 10),
      .major_faults = stat_field(stat, 12),
      .read_bytes = number_after(io, "rchar:"),
      .written_bytes = number_after(io, "wchar:"),
      .resident_bytes = stat_field(stat, 24) * ::sysconf(_SC_PAGESIZE),
      .threads = static_cast<std::int32_t>(stat_field(stat, 20)),
  };
}

std::vector<pid_t> list_threads(pid_t pid) {
  std::vector<pid_t> tids;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(proc_path(pid, "task").c_str()),
                                                   ::closedir);
  if (!folder) return tids;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::int64_t tid = leading_number(entry->d_name);
    if (tid > 0) tids.push_back(static_cast<pid_t>(tid));
  }
  return tids;
}

std::vector<ThreadUsage> read_thread_usage(pid_t pid) {
  std::vector<ThreadUsage> threads;
  for (const pid_t tid : list_threads(pid)) {
    const std::string folder = proc_path(pid, "task/" + std::to_string(tid));
    const auto status = read_small_file(folder + "/status");
    if (!status) continue;
    const std::string schedule = read_small_file(folder + "/schedstat").value_or("");
    threads.push_back({
        .tid = tid,
        .running_ns = leading_number(schedule),
        .queued_ns = number_after(schedule, " "),
        .voluntary_switches = number_after(*status, "\nvoluntary_ctxt_switches:"),
        .involuntary_switches = number_after(*status, "\nnonvoluntary_ctxt_switches:"),
        .peak_resident_bytes = number_after(*status, "\nVmHWM:", 1024),
        .swapped_bytes = number_after(*status, "\nVmSwap:", 1024),
    });
  }
  return threads;
}

std::optional<std::int64_t> read_stat_field(pid_t pid, int number) {
  const auto stat = read_small_file(proc_path(pid, "stat"));
  if (!stat || stat_field(*stat, number) < 0) return std::nullopt;
  return stat_field(*stat, number);
}

std::vector<std::string> read_command_line(pid_t pid) {
  const std::string text = read_small_file(proc_path(pid, "cmdline")).value_or("");
  std::vector<std::string> words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size() + 1) {
    words.emplace_back(text.c_str() + start);
  }
  return words;
}

}  // namespace mpitally
