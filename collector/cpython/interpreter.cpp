#include "collector/cpython/interpreter.hpp"

#include <algorithm>
#include <cstring>

#include "collector/symbols/module.hpp"

namespace mpitally::python {
namespace {

constexpr std::uint64_t block_bytes = 4096;

// What a file exports for Python's extensions, which stripping keeps.
std::map<std::string, std::uint64_t, std::less<>> python_symbols(const ElfFile& file) {
  std::map<std::string, std::uint64_t, std::less<>> symbols;
  Elf_Scn* section = file.section_of_type(SHT_DYNSYM);
  GElf_Shdr header;
  if (section == nullptr || gelf_getshdr(section, &header) == nullptr) return symbols;
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const char* name = elf_strptr(file.elf(), header.sh_link, symbol.st_name);
    if (symbol.st_shndx != SHN_UNDEF && name != nullptr &&
        (std::strncmp(name, "Py", 2) == 0 || std::strcmp(name, "_PyRuntime") == 0)) {
      symbols[name] = symbol.st_value;
    }
  }
  return symbols;
}

}  // namespace

Interpreter::Search Interpreter::find(pid_t pid, const unwinding::ProcessMemory& memory,
                                      Symbolizer& symbols) {
  bool is_program = true;
  // The program comes first, and its copy of a library's variable is the one in use.
  std::map<std::string, std::uint64_t, std::less<>> addresses;
  for (const CodeMapping& mapping : read_code_mappings(pid)) {
    const bool may_hold_it =
        std::exchange(is_program, false) ||
        mapping.path.find("python", mapping.path.rfind('/')) != std::string::npos;
    const Module* module = may_hold_it ? symbols.open(mapping.path, mapping.inode, pid) : nullptr;
    if (module == nullptr || !module->file().unchanged()) continue;
    // A mapping starts on a page, which its part of the file need not do.
    const std::uint64_t middle = (mapping.end - mapping.start) / 2;
    const auto address = module->address_of(mapping.file_offset + middle);
    if (!address) continue;
    for (const auto& [name, value] : python_symbols(module->file()))
      addresses.try_emplace(name, mapping.start + middle - *address + value);
    if (!addresses.contains("_PyRuntime") || !addresses.contains("PyEval_EvalCode")) continue;

    if (!memory) return {nullptr, "the rank could not open its own memory, in /proc/self/mem"};
    const unsigned minor = addresses.contains("Py_Version")
                               ? memory.read<std::uint8_t>(addresses["Py_Version"] + 2).value_or(0)
                           : addresses.contains("Py_NewRef")       ? 10
                           : addresses.contains("PyFrame_GetCode") ? 9
                                                                   : 0;
    const auto layout = layout_of(minor, memory, addresses["_PyRuntime"]);
    if (!layout && minor == 0) return {nullptr, "this Python is older than 3.9"};
    if (!layout)
      return {nullptr, "the layout of Python 3." + std::to_string(minor) + " is not known"};
    const Types types{addresses["PyCode_Type"], addresses["PyUnicode_Type"],
                      addresses["PyBytes_Type"]};
    return {std::make_unique<Interpreter>(memory, *layout, types, addresses["_PyRuntime"],
                                          mapping.path),
            ""};
  }
  return {};
}

pid_t Interpreter::thread_of(std::uint64_t state) const {
  // Where the GNU C library keeps a thread's number, behind its pthread_t.
#ifdef __aarch64__
  constexpr std::uint64_t tid_offset = 208;
#else
  constexpr std::uint64_t tid_offset = 720;
#endif
  const std::uint64_t id = memory_.read(state + layout_.thread.id).value_or(0);
  return layout_.minor >= 11 ? static_cast<pid_t>(id)
                             : memory_.read<pid_t>(id + tid_offset).value_or(0);
}

// A thread has one in each interpreter that it has entered. Before 3.12, it also has those of the
// threads that it is starting.
std::vector<std::uint64_t> Interpreter::states_of(pid_t tid) const {
  const auto follow = [&](std::uint64_t address) { return memory_.read(address).value_or(0); };
  std::vector<std::uint64_t> states;
  int steps_left = 1024;
  for (std::uint64_t interpreter = follow(runtime_ + layout_.interpreter.first);
       interpreter != 0 && --steps_left > 0;
       interpreter = follow(interpreter + layout_.interpreter.next)) {
    for (std::uint64_t state = follow(interpreter + layout_.interpreter.threads);
         state != 0 && --steps_left > 0; state = follow(state + layout_.thread.next)) {
      if (thread_of(state) == tid) states.push_back(state);
    }
  }
  return states;
}

std::optional<std::uint64_t> Interpreter::innermost_frame(std::uint64_t state) const {
  const auto frame = memory_.read(state + layout_.thread.frame);
  if (!frame || layout_.minor < 11 || layout_.minor > 12) return frame;
  return memory_.read(*frame + (layout_.minor == 11 ? 8 : 0));  // through a _PyCFrame
}

// Neighbouring frames are copied together, so that they are of one moment.
std::optional<std::vector<Interpreter::Link>> Interpreter::read_chain(std::uint64_t frame) const {
  constexpr std::size_t most_frames = 2048;
  const auto& at = layout_.frame;
  const std::uint64_t frame_bytes = std::max({at.previous, at.code, at.instruction, at.entry}) + 8;
  std::vector<std::byte> block;
  std::uint64_t block_at = 0;
  std::vector<Link> chain;
  while (frame != 0) {
    if (block.empty() || frame - block_at > block.size() - frame_bytes) {
      block_at = frame / block_bytes * block_bytes;
      block.resize(std::max(block_bytes, frame - block_at + frame_bytes));
      if (memory_.read_some(block_at, block) != block.size()) return std::nullopt;
    }
    if (chain.size() == most_frames) return std::nullopt;
    const auto word = [&](std::uint64_t offset) {
      std::uint64_t value = 0;
      std::memcpy(&value, block.data() + (frame - block_at) + offset, sizeof value);
      return value;
    };
    constexpr std::uint64_t reference_tags = 3;
    chain.push_back({frame, word(at.previous), word(at.code) & ~reference_tags,
                     word(at.instruction) & (layout_.minor < 11 ? UINT32_MAX : UINT64_MAX),
                     static_cast<std::uint8_t>(layout_.minor < 11 ? 1 : word(at.entry))});
    frame = chain.back().previous;
  }
  return chain;
}

// The thread runs on meanwhile. So no frame may have returned, the chain must end where the
// interpreter was entered, and callers that were copied later must be seen twice at the same call.
std::optional<Stack> Interpreter::read_stack(std::uint64_t state) {
  const auto innermost = innermost_frame(state);
  const auto chain = innermost ? read_chain(*innermost) : std::nullopt;
  if (!chain) return std::nullopt;
  if (chain->empty()) return Stack{};
  // From 3.12, a frame of the interpreter's own stands for each call from C.
  const auto is_shim = [&](const Link& link) { return layout_.minor >= 12 && link.entry >= 3; };
  const auto later = std::ranges::find_if(*chain, [&](const Link& link) {
    return !is_shim(link) && link.address / block_bytes != *innermost / block_bytes;
  });
  if (later != chain->end()) {
    const auto again = read_chain(*innermost);
    const auto skipped = std::max<std::ptrdiff_t>(later - chain->begin(), 1);
    if (!again || again->size() != chain->size() ||
        !std::equal(chain->begin() + skipped, chain->end(), again->begin() + skipped)) {
      return std::nullopt;
    }
  }

  Stack stack;
  std::vector<RecentCalls::Call> calls;
  std::uint64_t callee = 0;
  for (const Link& link : *chain) {
    if (is_shim(link)) {
      if (!stack.empty()) stack.back().is_entry = true;
      continue;
    }
    auto frame = codes_.frame_at(link.code, link.instruction);
    if (!frame) return std::nullopt;
    if (callee != 0) calls.push_back({link.code, callee});
    callee = link.code;
    frame->is_entry = layout_.minor < 12 && link.entry != 0;
    // This one only checks what a constructor returns.
    if (frame->function->file != "__init__") stack.push_back(std::move(*frame));
  }
  if (!stack.empty() && !stack.back().is_entry) return std::nullopt;
  if (!recent_calls_.confirm(calls)) return std::nullopt;
  return stack;
}

std::optional<Stack> Interpreter::stack_of(pid_t tid) {
  constexpr int attempts = 12;
  for (const std::uint64_t state : states_of(tid)) {
    std::optional<Stack> stack;
    for (int attempt = 0; attempt < attempts && !stack; ++attempt) stack = read_stack(state);
    if (!stack || !stack->empty()) return stack;
  }
  return Stack{};
}

}  // namespace mpitally::python
