// The input is a journal. What can be assembled from it must pass the checks on reading a profile,
// or `recover` would write a file that no command reads.
#include "collector/journal/journal.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <stdexcept>

#include "collector/assembly/assemble.hpp"
#include "collector/journal/sections.hpp"
#include "collector/store/check_tables.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/fuzz/use_profile.hpp"

namespace {

using namespace mpitally;

// Throws if the bytes are no journal.
std::vector<Page> pages_in(const std::uint8_t* data, std::size_t size) {
  const FileDescriptor file(::memfd_create("journal", MFD_CLOEXEC));
  fuzz::expect(::write(file.get(), data, size) == static_cast<ssize_t>(size), "there is memory");
  std::vector<Page> all;
  JournalReader("/proc/self/fd/" + std::to_string(file.get())).read([&](const auto& pages) {
    all.insert(all.end(), pages.begin(), pages.end());
  });
  return all;
}

void mutate(std::string& bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, size + 16));
}

// Makes one varint a value at an edge, which changing single bytes seldom does.
void make_extreme(std::string& bytes, std::minstd_rand& random) {
  if (bytes.empty()) return;
  const std::uint64_t value = (UINT64_MAX >> random() % 64) + random() % 3 - 1;
  const std::size_t first = random() % bytes.size();
  std::size_t last = first;
  while (last + 1 < bytes.size() && (bytes[last] & 0x80) != 0) ++last;
  bytes.replace(first, last - first + 1, wire::encode(value));
}

}  // namespace

// Most changes are made within a page and given a right checksum, or they would get no further.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<Page> pages;
  try {
    if (random() % 16 != 0) pages = pages_in(data, size);
  } catch (const std::runtime_error&) {
    // Its bytes are changed as they are.
  }
  if (pages.empty()) return LLVMFuzzerMutate(data, size, room);
  Page& page = pages[random() % pages.size()];
  const auto kind = random() % 8;
  if (kind == 0) {
    page.key = pages[random() % pages.size()].key;
  } else if (kind < 4) {
    make_extreme(page.bytes, random);
  } else {
    mutate(page.bytes);
  }
  std::string journal = std::string(journal_signature) + make_frame(JournalHeader{});
  PagePacker packer([&](const std::string& frame) { journal += frame; });
  for (const Page& each : pages) packer.add(each.key, each.sequence, each.bytes);
  packer.flush();
  return journal.copy(reinterpret_cast<char*>(data), room);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::int32_t most_ranks = 64;  // more would only be slower
  Profile profile;
  try {
    PageStore store;
    for (const Page& page : pages_in(data, size)) store.merge(page);
    if (store.get<pages::Job>(shared_by_ranks).value_or(pages::Job{}).ranks > most_ranks) return 0;
    profile = assemble(store);
  } catch (const std::runtime_error&) {
    return 0;
  }
  check_profile(profile);
  fuzz::use_profile(profile, size);
  return 0;
}
