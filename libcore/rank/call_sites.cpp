#include "libcore/rank/call_sites.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "libcore/rank/call_scope.hpp"
#include "libcore/rank/code_modules.hpp"
#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/records.hpp"
#include "libcore/rank/region_counters.hpp"
#include "libcore/rank/session.hpp"
#include "libcore/system/modified_time.hpp"
#include "libcore/system/private_pages.hpp"

namespace mpitally::rank {
namespace {

using segment::CallRecord;
using segment::ModuleRecord;
using segment::RecordId;

// A file of code, which a program may load and unload many times, at any address.
struct CodeFile {
  struct Site {
    CallRecord* record = nullptr;
    std::uint64_t key = 0;  // in its thread's table; 0 while it is not there
  };
  using SiteKey = std::tuple<Thread*, std::uintptr_t, std::uint64_t>;  // with the region and offset

  CodeFile* next = nullptr;
  std::string_view path;
  std::int64_t modified = 0;  // in nanoseconds
  RecordId id = RecordId::none;
  std::string_view name;  // this and the next are the loader's, while it is loaded
  std::optional<std::uintptr_t> bias;
  bool is_watched = false;        // for its unloading
  std::map<SiteKey, Site> sites;  // none for the program, which stays
};

std::mutex code_mutex;
CodeFile* code_files = nullptr;
constinit PageArena code_memory;  // of those and their texts
__thread bool holds_code_mutex __attribute__((tls_model("initial-exec"))) = false;

// Another library may get the same addresses, so its calls must come the slow way once more.
void forget_addresses(void* unloaded) {
  // A signal handler may call exit at any point, and a forked child has no use for the tables.
  if (holds_code_mutex || current_session() == nullptr) return;
  const CodeLock lock;
  CodeFile& file = *static_cast<CodeFile*>(unloaded);
  file.bias.reset();
  forget_paths();
  for (auto& [place, site] : file.sites) {
    if (site.key != 0)
      std::get<0>(place)->calls.forget(std::exchange(site.key, 0), std::get<1>(place));
  }
}

// The rank names the file and the offset in it, so a site can be resolved after the rank has died.
RecordId publish_module(const CodeFile& file) {
  // A file that was rebuilt under the same name must not be read for the sites of another.
  int others = 0;
  for (const CodeFile* known = code_files; known != nullptr; known = known->next)
    others += known->path == file.path && known->modified != file.modified ? 1 : 0;
  std::array<char, 16> mark{'#'};
  const std::size_t mark_bytes =
      others == 0 ? 0 : std::to_chars(&mark[1], &mark.back(), others + 1).ptr - mark.data();
  auto* record = new_record<ModuleRecord>(file.path.size() + mark_bytes + 1);
  if (record == nullptr) return RecordId::none;
  record->path_bytes = static_cast<std::uint32_t>(file.path.size() + mark_bytes);
  record->modified_ns = file.modified;
  std::copy_n(mark.data(), mark_bytes,
              std::ranges::copy(file.path, segment::tail<char>(record)).out);
  publish_record(record->head);
  return record->head.id;
}

bool keep_text(std::string_view& kept, std::string_view text) {
  if (kept == text) return true;
  char* copy = code_memory.take<char>(text.size());
  if (copy != nullptr) kept = {copy, text.copy(copy, text.size())};
  return copy != nullptr;
}

// One that is not loaded now. Null if there is no room.
CodeFile* idle_file_for(const LoadedModule& module) {
  static constinit std::array<char, PATH_MAX> room{};
  const std::string_view path = path_of(module, room);
  struct stat status {};
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it ends in a zero
  const std::int64_t modified = ::stat(path.data(), &status) == 0 ? modified_ns(status) : 0;
  for (CodeFile* file = code_files; file != nullptr; file = file->next) {
    if (!file->bias && file->path == path && file->modified == modified) return file;
  }
  auto* file = code_memory.take<CodeFile>(1);
  if (file == nullptr || !keep_text(std::construct_at(file)->path, path)) return nullptr;
  file->modified = modified;
  file->id = publish_module(*file);
  file->next = std::exchange(code_files, file);
  return file;
}

CodeFile* file_of(const LoadedModule& module, bool watches) {
  for (CodeFile* file = code_files; file != nullptr; file = file->next) {
    if (file->bias != module.bias || file->name != module.name) continue;
    if (file->is_watched || !watches) return file;
    file->bias.reset();  // it may have been rebuilt and loaded again unnoticed
  }
  CodeFile* file = idle_file_for(module);
  if (file == nullptr || !keep_text(file->name, module.name)) return nullptr;
  if (watches) call_at_unload(module, forget_addresses, file);
  file->bias = module.bias;
  file->is_watched = watches;
  return file;
}

std::size_t histogram_bytes(const MpiFunction& function) {
  return function.sized ? segment::size_buckets * sizeof(segment::Total) : 0;
}

CallRecord* new_call(const MpiFunction& function, const RegionNode* region, Priority priority) {
  auto* record = new_record<CallRecord>(histogram_bytes(function), priority);
  if (record == nullptr) return nullptr;
  if (region != nullptr && region->record != nullptr) record->region = region->record->head.id;
  record->call_kind = function.kind;
  record->sized = function.sized;
  std::strncpy(record->function, function.name, sizeof record->function - 1);
  record->min_ticks.set(UINT64_MAX);
  return record;
}

// Stands for a function's calls from all the places that found no room. It is kept at the top of
// the tree, so that the room set aside for overflow is not used up by regions times functions.
CallRecord* overflow_call(Thread& thread, const MpiFunction& function) {
  const std::uint64_t key = call_key(function, nullptr);
  const auto top = reinterpret_cast<std::uintptr_t>(&thread.top);
  if (CallRecord* known = thread.calls.find(key, top)) return known;
  CallRecord* record = new_call(function, nullptr, Priority::overflow);
  const CodeLock lock;
  if (record == nullptr || !thread.calls.put(key, top, record)) return thread.last_resort;
  publish_record(record->head);
  return record;
}

// Null if there is no room.
CallRecord* add_site(Thread& thread, const MpiFunction& function, const void* return_address) {
  const std::optional<LoadedModule> module = module_at(return_address);
  const auto region = reinterpret_cast<std::uintptr_t>(thread.region);
  const std::uint64_t offset =
      module ? reinterpret_cast<std::uintptr_t>(return_address) - module->bias : 0;
  const CodeLock lock;
  CodeFile* file = module ? file_of(*module, true) : nullptr;
  CodeFile::Site fixed;
  CodeFile::Site& site = file != nullptr && !file->name.empty()
                             ? file->sites[{&thread, region, offset << 11 | function.id}]
                             : fixed;
  if (site.record == nullptr) {
    site.record = new_call(function, thread.region, Priority::ordinary);
    if (site.record == nullptr) return nullptr;
    site.record->module = file != nullptr ? file->id : RecordId::none;
    site.record->offset = offset;
    publish_record(site.record->head);
  }
  if (!thread.calls.put(call_key(function, return_address), region, site.record)) return nullptr;
  site.key = call_key(function, return_address);
  return site.record;
}

// Null if there is no room. Only a place's further paths count towards the share of paths.
CallRecord* add_path_call(Thread& thread, const MpiFunction& function, const void* return_address,
                          const segment::StackRecord& path) {
  const auto region = reinterpret_cast<std::uintptr_t>(thread.region);
  const std::uint64_t site = call_key(function, return_address);
  const bool is_first = thread.path_finder.sites.find(site, region) == nullptr;
  if (!is_first && !take_path_share(sizeof(CallRecord) + histogram_bytes(function))) return nullptr;
  const OwnTime own_time(thread);
  const OwnWork own_work(thread);
  CallRecord* record = new_call(function, thread.region, Priority::ordinary);
  thread.calls_overflow = record == nullptr;
  if (record == nullptr) return nullptr;
  const auto& innermost = *segment::tail<const segment::StackFrame>(&path);
  record->module = innermost.module;
  record->offset = innermost.offset;
  record->stack = path.head.id;
  publish_record(record->head);
  const CodeLock lock;
  if (is_first) thread.path_finder.sites.put(site, region, record);
  return thread.calls.put(call_key(function, &path), region, record) ? record : nullptr;
}

}  // namespace

CodeLock::CodeLock() {
  holds_code_mutex = true;
  code_mutex.lock();
}

CodeLock::CodeLock(std::try_to_lock_t /*tag*/) {
  holds_code_mutex = true;
  is_held_ = code_mutex.try_lock();
}

CodeLock::~CodeLock() {
  if (is_held_) code_mutex.unlock();
  holds_code_mutex = false;
}

bool holds_code_lock() {
  return holds_code_mutex;
}

RecordId module_id(const LoadedModule& module, bool watches) {
  const CodeFile* file = file_of(module, watches);
  return file != nullptr ? file->id : RecordId::none;
}

void forget_unwatched_code() noexcept {
  if (holds_code_mutex || current_session() == nullptr) return;
  const CodeLock lock;
  for (CodeFile* file = code_files; file != nullptr; file = file->next) {
    if (!file->is_watched) file->bias.reset();
  }
  forget_paths();
}

CallRecord& path_record(ThreadState& state, const MpiFunction& function,
                        const Caller& caller) noexcept {
  CallRecord* record = nullptr;
  if (CallPath path = current_path(state, caller)) {
    record = find_call(state, function, path);
    if (record == nullptr && !full(state).calls_overflow)
      record = add_path_call(full(state), function, caller.address, *path);
  }
  return record != nullptr ? *record : call_record(state, function, caller.address);
}

CallRecord* find_and_note_call(const ThreadState& thread, const MpiFunction& function,
                               const Step& end) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  CallPath path = known_team_path(thread, reinterpret_cast<CallPath>(end.value));
  CallRecord* record = path != nullptr ? find_call(thread, function, path) : nullptr;
  if (record != nullptr && thread.team_path == nullptr) {
    // A signal handler may leave by a jump at any point.
    volatile Step& note = PathCache::note_at(end);
    note.code = 0;
    note.value = reinterpret_cast<std::uintptr_t>(record);
    note.code = call_key(function, thread.region);
  }
  return record;
}

CallRecord* make_last_resort(const segment::ThreadRecord& thread) {
  CallRecord* record =
      new_call({segment::overflow_name, 0, CallKind::other, true}, nullptr, Priority::overflow);
  if (record == nullptr) return nullptr;
  record->head.thread = thread.head.id;
  publish_record(thread.head);
  publish_record(record->head);
  return record;
}

CallRecord* add_call(ThreadState& state, const MpiFunction& function,
                     const void* return_address) noexcept {
  Thread& thread = full(state);
  // A signal handler that calls MPI may have interrupted this very function.
  if (holds_code_mutex) return thread.last_resort;
  if (!thread.calls_overflow) {
    const OwnTime own_time(thread);
    const OwnWork own_work(thread);
    try {
      if (CallRecord* record = add_site(thread, function, return_address)) return record;
    } catch (const std::bad_alloc&) {
      count_incident(segment::Incident::memory_full);
    }
    thread.calls_overflow = true;
  }
  return overflow_call(thread, function);
}

}  // namespace mpitally::rank
