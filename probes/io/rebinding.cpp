// Puts the hooks between a rank's modules and the C library.
//
// No name is exported for this. Once a process has become a rank, the slots through which its
// modules call those functions are pointed at the hooks. So other processes, and all that runs
// earlier, never meet our code; and as with MPI, a hook gets a call only if it passes it on to the
// very definition that it would have reached, be that another tool's or a sanitizer's.
#include <dlfcn.h>

#include <bitset>
#include <cstring>
#include <new>

#include "libcore/binding/families.hpp"
#include "libcore/binding/references.hpp"
#include "probes/io/hooks.hpp"
#include "probes/io/recorder.hpp"

namespace mpitally::io {
namespace {

namespace binding = rank::binding;
using binding::Module;
using binding::Reference;

struct BoundHook : Hook {
  void* definition;  // of its name
};
// By name. Never destroyed, and guarded by the loader's lock.
constinit std::vector<BoundHook>* bound_hooks = nullptr;

// A large program has 100,000 references. Nearly all begin unlike any hook, and need no search.
constinit std::bitset<4096> hooked_beginnings;

std::size_t beginning_of(const char* name) {
  std::size_t hash = 0;
  for (int at = 0; at < 4 && name[at] != '\0'; ++at)
    hash = 37 * hash + static_cast<unsigned char>(name[at]);
  return hash % hooked_beginnings.size();
}

const BoundHook* hook_named(const char* name) {
  if (!hooked_beginnings[beginning_of(name)]) return nullptr;
  const auto is_before = [](const char* a, const char* b) { return std::strcmp(a, b) < 0; };
  const auto found = std::ranges::lower_bound(*bound_hooks, name, is_before, &Hook::name);
  return found != bound_hooks->end() && std::strcmp(found->name, name) == 0 ? &*found : nullptr;
}

// Modules up to the C library were loaded with the program, in the order in which they are
// searched. dlsym would not do: it may give the program's own stub for a function whose address
// that takes.
void* first_definition(const char* name, const Module& c_library) {
  for (const Module& module : binding::modules()) {
    if (void* found = module.definition(name)) return found;
    if (&module == &c_library) break;
  }
  if (std::strstr(name, "xstat") == nullptr) return nullptr;
  // From glibc 2.33 on, only programs that were built earlier can link to these.
  for (const char* version : {"GLIBC_2.2.5", "GLIBC_2.4", "GLIBC_2.17"}) {
    void* found = ::dlvsym(RTLD_NEXT, name, version);
    if (c_library.contains(found)) return found;
    ::dlerror();
  }
  return nullptr;
}

std::vector<BoundHook> find_definitions(const Module& c_library) {
  std::vector<BoundHook> all;
  for (const std::vector<Hook>& layer : {posix_hooks(), stdio_hooks()}) {
    for (const Hook& hook : layer) {
      void* definition = first_definition(hook.name, c_library);
      // Another tool's fprintf must get its own calls, which we cannot pass on.
      *hook.next = hook.passed_to == nullptr        ? definition
                   : c_library.contains(definition) ? c_library.definition(hook.passed_to)
                                                    : nullptr;
      if (*hook.next != nullptr) all.push_back({hook, definition});
    }
  }
  std::ranges::sort(all, {}, [](const Hook& hook) { return std::string_view(hook.name); });
  return all;
}

// Not our own libraries, nor one that defines such functions itself: where another tool builds one
// of them from another, the call would count twice.
bool is_followed(const Module& module) {
  if (&module == binding::modules().data()) return true;
  const auto is_defined = [&](const char* name) { return module.find(name) != nullptr; };
  constexpr const char* marks[] = {"open", "open64", "read", "write", "fopen", "fwrite"};
  return !std::string_view(module.soname()).starts_with("libmpitally") &&
         std::ranges::none_of(marks, is_defined);
}

bool reaches(const Module& module, const Reference& reference, const BoundHook& hook,
             binding::LocalScope& scope) {
  if (reference.value() == hook.definition) return true;
  if (!module.is_unbound(reference)) return false;
  // After RTLD_DEEPBIND, a definition among a plugin's own libraries would come first.
  void* local = binding::local_definition(scope, reference.name);
  return local == nullptr || local == hook.definition;
}

void hook_module(const Module& module) {
  if (!is_followed(module)) return;
  binding::LocalScope scope(&module);
  std::array<Reference, 64> addresses;
  std::size_t address_count = 0;
  module.for_each_reference([&](const Reference& reference) {
    const BoundHook* hook = hook_named(reference.name);
    if (hook == nullptr || reference.kind == Reference::Kind::copy || reference.addend != 0 ||
        !reaches(module, reference, *hook, scope)) {
      return;
    }
    if (reference.kind == Reference::Kind::call) {
      module.rebind(reference, hook->replacement);
    } else if (reference.is_in_table && address_count < addresses.size()) {
      addresses[address_count++] = reference;
    }
  });
  // The program may compare a function's address with one that it has stored.
  for (const Reference& reference : module.only_called(std::span(addresses).first(address_count)))
    module.rebind(reference, hook_named(reference.name)->replacement);
}

void start(rank::ThreadState& thread) {
  if (Recorder::current_outside_child() != nullptr) return;
  binding::catch_up();
  // A forked child that becomes a rank has its parent's hooks.
  if (bound_hooks == nullptr) {
    const auto c_library = std::ranges::find_if(binding::modules(), [](const Module& module) {
      return module.find("gnu_get_libc_version") != nullptr;
    });
    if (c_library == binding::modules().end() || !hook_stream_tables(*c_library)) return;
    bound_hooks = new std::vector(find_definitions(*c_library));
    for (const Hook& hook : *bound_hooks) hooked_beginnings[beginning_of(hook.name)] = true;
    std::ranges::for_each(binding::modules(), hook_module);
    binding::watch_new_modules(hook_module);
  }
  if (Recorder::make(thread, bound_hooks->size(), binding::modules().front()) != nullptr)
    rank::measure_activity(Activity::io);
}

}  // namespace
}  // namespace mpitally::io

void mpitally::rank::start_file_probe(ThreadState& thread) noexcept {
  if (!probes.has(Probe::io)) return;
  binding::with_loader_locked([&] {
    try {
      io::start(thread);
    } catch (const std::bad_alloc&) {
      return;  // the profile then has no `files`, and says so
    }
  });
}
