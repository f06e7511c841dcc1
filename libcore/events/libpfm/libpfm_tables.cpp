// The one file that calls libpfm4, whose headers clash with the kernel's.
#include <perfmon/pfmlib_perf_event.h>

#include <mutex>

#include "libcore/events/native_tables.hpp"

namespace mpitally::events {
namespace {

// A libpfm4 that is shared with the application may have been shut down since the last call.
std::unique_lock<std::mutex> enter_libpfm() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  pfm_initialize();
  return lock;
}

std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
}

std::vector<pfm_pmu_info_t> present_core_pmus() {
  std::vector<pfm_pmu_info_t> pmus;
  // The library may be newer than its header, and know more PMUs.
  for (int number = 0; number < 2 * PFM_PMU_MAX; ++number) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(number), &pmu) == PFM_SUCCESS &&
        pmu.is_present != 0 && pmu.type == PFM_PMU_TYPE_CORE) {
      pmus.push_back(pmu);
    }
  }
  return pmus;
}

pfm_event_info_t event_at(int index) {
  pfm_event_info_t event{};
  event.size = sizeof event;
  pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event);
  return event;
}

void list_event(const pfm_pmu_info_t& pmu, int index, std::vector<NativeName>& names) {
  const pfm_event_info_t event = event_at(index);
  const std::string name = text_or_empty(pmu.name) + "::" + text_or_empty(event.name);
  const std::size_t before = names.size();
  for (int attribute = 0; attribute < event.nattrs; ++attribute) {
    pfm_event_attr_info_t mask{};
    mask.size = sizeof mask;
    if (pfm_get_event_attr_info(index, attribute, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
        mask.type == PFM_ATTR_UMASK) {
      names.push_back({name + ':' + mask.name, text_or_empty(mask.desc)});
    }
  }
  if (names.size() == before) names.push_back({name, text_or_empty(event.desc)});
}

Result<Counter> encode_counter(const std::string& name, int default_levels, int& index) {
  perf_event_attr attributes{};
  pfm_perf_encode_arg_t encoding{};
  encoding.attr = &attributes;
  encoding.size = sizeof encoding;
  const int status =
      pfm_get_os_event_encoding(name.c_str(), default_levels, PFM_OS_PERF_EVENT, &encoding);
  if (status == PFM_ERR_NOTFOUND) return Refusal{Cause::unknown_name, "unknown event"};
  if (status != PFM_SUCCESS) {
    return Refusal{Cause::unknown_name,
                   "unknown event (" + text_or_empty(pfm_strerror(status)) + ')'};
  }
  index = encoding.idx;
  Counter counter{name, attributes.type, attributes.config, attributes.config1, attributes.config2};
  counter.levels = static_cast<std::uint8_t>((attributes.exclude_user != 0 ? 0 : user_level) |
                                             (attributes.exclude_kernel != 0 ? 0 : kernel_level) |
                                             (attributes.exclude_hv != 0 ? 0 : hypervisor_level));
  return counter;
}

class LibpfmTables final : public NativeTables {
 public:
  Result<EventDefinition> encode(const std::string& name) const override {
    const auto lock = enter_libpfm();
    int index = 0;
    const auto counter = encode_counter(name, PFM_PLM3, index);
    if (!counter) return counter.refusal();
    EventDefinition definition = native_definition(*counter, text_or_empty(event_at(index).desc));
    const auto other = encode_counter(name, PFM_PLM0, index);
    definition.levels_are_fixed = other && other->levels == counter->levels;
    return definition;
  }

  std::vector<NativePmu> pmus() const override {
    const auto lock = enter_libpfm();
    std::vector<NativePmu> result;
    for (const pfm_pmu_info_t& pmu : present_core_pmus()) {
      result.push_back({pmu.name, text_or_empty(pmu.desc), pmu.num_cntrs + pmu.num_fixed_cntrs});
    }
    return result;
  }

  std::vector<NativeName> names() const override {
    const auto lock = enter_libpfm();
    std::vector<NativeName> result;
    for (const pfm_pmu_info_t& pmu : present_core_pmus()) {
      for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index)) {
        list_event(pmu, index, result);
      }
    }
    return result;
  }
};

constexpr LibpfmTables libpfm_tables;

}  // namespace

extern "C" __attribute__((visibility("default"))) const NativeTables* mpitally_native_tables() {
  return &libpfm_tables;
}

}  // namespace mpitally::events
