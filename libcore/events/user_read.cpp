#include "libcore/events/user_read.hpp"

namespace mpitally::events {

#if defined(__x86_64__)

std::uint64_t read_pmu_register(std::uint32_t number) {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number));
  return std::uint64_t{high} << 32 | low;
}

#elif defined(__aarch64__)

// A register's number is part of the instruction. Selecting one through PMSELR_EL0 would trap.
#define MPITALLY_READ(n, name)                   \
  case n:                                        \
    asm volatile("mrs %0, " name : "=r"(value)); \
    break;
#define MPITALLY_EVENT(n) MPITALLY_READ(n, "pmevcntr" #n "_el0")
#define MPITALLY_DECADE(tens) \
  MPITALLY_EVENT(tens##0)     \
  MPITALLY_EVENT(tens##1)     \
  MPITALLY_EVENT(tens##2)     \
  MPITALLY_EVENT(tens##3)     \
  MPITALLY_EVENT(tens##4)     \
  MPITALLY_EVENT(tens##5)     \
  MPITALLY_EVENT(tens##6)     \
  MPITALLY_EVENT(tens##7)     \
  MPITALLY_EVENT(tens##8)     \
  MPITALLY_EVENT(tens##9)

std::uint64_t read_pmu_register(std::uint32_t number) {
  std::uint64_t value = 0;
  switch (number) {
    MPITALLY_DECADE()
    MPITALLY_DECADE(1)
    MPITALLY_DECADE(2)
    MPITALLY_EVENT(30)
    MPITALLY_READ(31, "pmccntr_el0")
    MPITALLY_READ(32, "s3_3_c9_c4_0")  // PMICNTR_EL0, which older assemblers do not know
    default:
      break;
  }
  return value;
}

#else

std::uint64_t read_pmu_register(std::uint32_t /*number*/) {
  return 0;
}

#endif

}  // namespace mpitally::events
