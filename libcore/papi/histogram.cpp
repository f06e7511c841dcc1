#include "libcore/papi/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>

#include "libcore/papi/errors.hpp"

namespace mpitally::papi {
namespace {

// The scale that gives each byte of code its own bucket.
constexpr unsigned scale_bits = 17;

template <class Bucket>
void count_in_bucket(void* buffer, std::size_t bucket) {
  Bucket& count = static_cast<Bucket*>(buffer)[bucket];
  if (count < std::numeric_limits<Bucket>::max()) ++count;
}

std::size_t bucket_bytes_for(int flags) {
  if ((flags & PAPI_PROFIL_BUCKET_64) != 0) return 8;
  return (flags & PAPI_PROFIL_BUCKET_32) != 0 ? 4 : 2;
}

}  // namespace

int Histogram::check(const PAPI_sprofil_t* ranges, int count, int flags) {
  if (ranges == nullptr || count < 1) return PAPI_EINVAL;
  if ((flags & ~(PAPI_PROFIL_BUCKETS | PAPI_PROFIL_FORCE_SW)) != 0) {
    return with_reason(PAPI_ENOSUPP, "every overflow counts as one; only a bucket size can be set");
  }
  if (std::popcount(static_cast<unsigned>(flags & PAPI_PROFIL_BUCKETS)) > 1) return PAPI_EINVAL;
  for (const PAPI_sprofil_t& range : std::span(ranges, static_cast<std::size_t>(count))) {
    if (range.pr_base == nullptr || range.pr_scale < 2 || range.pr_scale > 1U << scale_bits) {
      return with_reason(PAPI_EINVAL, "each range needs a buffer, and a scale of 2 to 131072");
    }
  }
  return PAPI_OK;
}

Histogram::Histogram(const PAPI_sprofil_t* ranges, int count, int flags)
    : ranges_(ranges, ranges + count), bucket_bytes_(bucket_bytes_for(flags)) {
  std::sort(ranges_.begin(), ranges_.end(), [](const auto& first, const auto& second) {
    return std::greater<>()(first.pr_off, second.pr_off);
  });
}

void Histogram::add(const void* address) const noexcept {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  for (const PAPI_sprofil_t& range : ranges_) {
    const auto start = reinterpret_cast<std::uintptr_t>(range.pr_off);
    // As in profil(3), this range is one bucket for every address that no other takes.
    const bool takes_the_rest = start == 0 && range.pr_scale == 2;
    std::uint64_t scaled = 0;
    if (!takes_the_rest &&
        (place < start || __builtin_mul_overflow(place - start, range.pr_scale, &scaled))) {
      continue;
    }
    if (add_to(range, scaled >> scale_bits)) return;
  }
}

bool Histogram::add_to(const PAPI_sprofil_t& range, std::size_t bucket) const noexcept {
  if (bucket >= range.pr_size / bucket_bytes_) return false;
  if (bucket_bytes_ == 2) count_in_bucket<std::uint16_t>(range.pr_base, bucket);
  if (bucket_bytes_ == 4) count_in_bucket<std::uint32_t>(range.pr_base, bucket);
  if (bucket_bytes_ == 8) count_in_bucket<std::uint64_t>(range.pr_base, bucket);
  return true;
}

}  // namespace mpitally::papi
