#include "libcore/rank/call_sites.hpp"

#include <link.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "libcore/rank/call_scope.hpp"
#include "libcore/rank/records.hpp"
#include "libcore/rank/region_counters.hpp"
#include "libcore/rank/session.hpp"

namespace mpitally::rank {
namespace {

using segment::CallRecord;
using segment::ModuleRecord;
using segment::RecordId;

struct Caller {
  std::uintptr_t address = 0;
  std::uintptr_t bias = 0;
  const char* module = nullptr;  // the loader's name for it, which is empty for the program
};

int match_module(dl_phdr_info* module, std::size_t /*size*/, void* sought) {
  auto& caller = *static_cast<Caller*>(sought);
  for (const ElfW(Phdr) & part : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (part.p_type == PT_LOAD &&
        caller.address - module->dlpi_addr - part.p_vaddr < part.p_memsz) {
      caller.bias = module->dlpi_addr;
      caller.module = module->dlpi_name;
      return 1;
    }
  }
  return 0;
}

RecordId module_record(Session& session, const Caller& caller) {
  const std::lock_guard lock(session.mutex);
  for (const Session::Module& known : session.modules) {
    if (known.bias == caller.bias && known.name == caller.module) return known.id;
  }
  const char* name = *caller.module == '\0' ? "/proc/self/exe" : caller.module;
  std::string path(PATH_MAX, '\0');
  if (::realpath(name, path.data()) == nullptr) {
    path = *caller.module == '\0' ? program_invocation_name : name;
  }
  const std::size_t size = std::strlen(path.c_str());
  auto* record = new_record<ModuleRecord>(size + 1);
  if (record == nullptr) return RecordId::none;
  record->path_bytes = static_cast<std::uint32_t>(size);
  std::memcpy(segment::tail<char>(record), path.c_str(), size);
  publish_record(record->head);
  session.modules.push_back({caller.module, caller.bias, record->head.id});
  return record->head.id;
}

// The rank names the file and the offset in it, so a site can be resolved after the rank has died.
void locate(CallRecord& record, const void* return_address) {
  Caller caller{reinterpret_cast<std::uintptr_t>(return_address)};
  Session* session = current_session();
  if (session == nullptr || ::dl_iterate_phdr(match_module, &caller) == 0) return;
  try {
    record.module = module_record(*session, caller);
    record.offset = caller.address - caller.bias;
  } catch (...) {
    record.module = RecordId::none;
  }
}

CallRecord* new_call(const MpiFunction& function, const RegionNode* region, Priority priority) {
  auto* record = new_record<CallRecord>(
      function.sized ? segment::size_buckets * sizeof(segment::Total) : 0, priority);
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
  if (record == nullptr || !thread.calls.put(key, top, record)) return thread.last_resort;
  publish_record(record->head);
  return record;
}

}  // namespace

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
  CallRecord* record = nullptr;
  if (!thread.calls_overflow) {
    const OwnWork own_work(thread);
    record = new_call(function, thread.region, Priority::ordinary);
    if (record != nullptr &&
        thread.calls.put(call_key(function, return_address),
                         reinterpret_cast<std::uintptr_t>(thread.region), record)) {
      locate(*record, return_address);
      publish_record(record->head);
      return record;
    }
    thread.calls_overflow = true;
  }
  return overflow_call(thread, function);
}

}  // namespace mpitally::rank
