// Reading a hardware counter without a system call, as perf_event_open(2) lays it down.
#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <cstdint>
#include <optional>

namespace mpitally::events {

#if defined(__x86_64__) || defined(__aarch64__)
inline constexpr bool has_counter_instruction = true;
#else
inline constexpr bool has_counter_instruction = false;
#endif

// The raw value of a PMU register. Faults unless the kernel has allowed the access.
std::uint64_t read_pmu_register(std::uint32_t number);

// The kernel changes the page only while its thread is interrupted, and then changes its lock too,
// so the compiler is all that must be kept from reordering. Nothing if the counter is not on the
// PMU or may not be read.
template <class ReadRegister>
std::optional<std::uint64_t> read_in_user_space(const volatile perf_event_mmap_page& page,
                                                ReadRegister read_register) {
  while (true) {
    const std::uint32_t lock = page.lock;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const std::uint32_t index = page.index;
    const unsigned width = page.pmc_width;
    if (page.cap_user_rdpmc == 0 || index == 0 || width == 0 || width > 64) return std::nullopt;
    const auto offset = static_cast<std::uint64_t>(page.offset);
    const unsigned unused_bits = 64 - width;
    const std::int64_t extended =
        static_cast<std::int64_t>(read_register(index - 1) << unused_bits) >> unused_bits;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (page.lock == lock) return offset + static_cast<std::uint64_t>(extended);
  }
}

}  // namespace mpitally::events
