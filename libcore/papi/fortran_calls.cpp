// PAPIF_*. Fortran passes everything by reference, a string's length after all other arguments,
// and takes the result in a last argument.
#include <papi.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "libcore/papi/errors.hpp"

namespace mpitally::papi {
namespace {

// A Fortran string as C wants it. It holds one letter more than the longest name that is allowed.
class CString {
 public:
  CString(const char* text, std::size_t size) {
    const std::string_view padded(text, size);
    copy_text(padded.substr(0, padded.find_last_not_of(' ') + 1), letters_.data(), letters_.size());
  }
  operator const char*() const { return letters_.data(); }

 private:
  std::array<char, 4098> letters_;
};

void pad_into(std::string_view text, char* target, std::size_t size) {
  std::fill(target + text.copy(target, size), target + size, ' ');
}

}  // namespace

using Size = std::size_t;
using Values = long long*;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists of parameters
#define MPITALLY_LIST(...) __VA_ARGS__ __VA_OPT__(, )
#define MPITALLY_CHECKED(name, parameters, arguments)         \
  void papif_##name##_(MPITALLY_LIST parameters int* check) { \
    *check = PAPI_##name arguments;                           \
  }
#define MPITALLY_WITH_NAME(name, parameters, arguments)                                    \
  void papif_##name##_(MPITALLY_LIST parameters const char* text, int* check, Size size) { \
    *check = PAPI_##name(MPITALLY_LIST arguments CString(text, size));                     \
  }
#define MPITALLY_TIMER(name)              \
  void papif_##name##_(long long* time) { \
    *time = PAPI_##name();                \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

// clang-format off
MPITALLY_CHECKED(library_init, (), (*check))
MPITALLY_CHECKED(is_initialized, (), ())
MPITALLY_CHECKED(set_debug, (const int* level), (*level))
MPITALLY_CHECKED(query_event, (const int* code), (*code))
MPITALLY_CHECKED(enum_event, (int* code, const int* modifier), (code, *modifier))
MPITALLY_CHECKED(create_eventset, (int* set), (set))
MPITALLY_CHECKED(assign_eventset_component, (const int* set, const int* index), (*set, *index))
MPITALLY_CHECKED(add_event, (const int* set, const int* code), (*set, *code))
MPITALLY_CHECKED(add_events, (const int* set, int* codes, const int* n), (*set, codes, *n))
MPITALLY_CHECKED(remove_event, (const int* set, const int* code), (*set, *code))
MPITALLY_CHECKED(remove_events, (const int* set, int* codes, const int* n), (*set, codes, *n))
MPITALLY_CHECKED(num_events, (const int* set), (*set))
MPITALLY_CHECKED(list_events, (const int* set, int* codes, int* n), (*set, codes, n))
MPITALLY_CHECKED(state, (const int* set, int* state), (*set, state))
MPITALLY_CHECKED(cleanup_eventset, (const int* set), (*set))
MPITALLY_CHECKED(destroy_eventset, (int* set), (set))
MPITALLY_CHECKED(start, (const int* set), (*set))
MPITALLY_CHECKED(stop, (const int* set, Values values), (*set, values))
MPITALLY_CHECKED(read, (const int* set, Values values), (*set, values))
MPITALLY_CHECKED(read_ts, (const int* set, Values values, Values cycles), (*set, values, cycles))
MPITALLY_CHECKED(accum, (const int* set, Values values), (*set, values))
MPITALLY_CHECKED(write, (const int* set, Values values), (*set, values))
MPITALLY_CHECKED(reset, (const int* set), (*set))
MPITALLY_CHECKED(multiplex_init, (), ())
MPITALLY_CHECKED(set_multiplex, (const int* set), (*set))
MPITALLY_CHECKED(get_multiplex, (const int* set), (*set))
MPITALLY_CHECKED(set_domain, (const int* domain), (*domain))
MPITALLY_CHECKED(set_cmp_domain, (const int* domain, const int* index), (*domain, *index))
MPITALLY_CHECKED(set_granularity, (const int* granularity), (*granularity))
MPITALLY_CHECKED(set_cmp_granularity, (const int* granularity, const int* index),
                 (*granularity, *index))
MPITALLY_CHECKED(get_dmem_info, (PAPI_dmem_info_t* info), (info))
MPITALLY_CHECKED(thread_init, (unsigned long (*identify)()), (identify))
MPITALLY_CHECKED(register_thread, (), ())
MPITALLY_CHECKED(unregister_thread, (), ())
MPITALLY_CHECKED(lock, (const int* lock), (*lock))
MPITALLY_CHECKED(unlock, (const int* lock), (*lock))
MPITALLY_CHECKED(num_hwctrs, (), ())
MPITALLY_CHECKED(num_cmp_hwctrs, (const int* index), (*index))
MPITALLY_CHECKED(ipc, (float* real, float* cpu, Values count, float* rate), (real, cpu, count, rate))
MPITALLY_CHECKED(flops_rate, (const int* event, float* real, float* cpu, Values count, float* rate),
                 (*event, real, cpu, count, rate))
MPITALLY_CHECKED(flips_rate, (const int* event, float* real, float* cpu, Values count, float* rate),
                 (*event, real, cpu, count, rate))
MPITALLY_CHECKED(epc, (const int* event, float* real, float* cpu, Values reference, Values core,
                       Values count, float* rate),
                 (*event, real, cpu, reference, core, count, rate))
MPITALLY_CHECKED(rate_stop, (), ())
MPITALLY_CHECKED(hl_stop, (), ())

MPITALLY_WITH_NAME(query_named_event, (), ())
MPITALLY_WITH_NAME(add_named_event, (const int* set), (*set))
MPITALLY_WITH_NAME(remove_named_event, (const int* set), (*set))
MPITALLY_WITH_NAME(hl_region_begin, (), ())
MPITALLY_WITH_NAME(hl_read, (), ())
MPITALLY_WITH_NAME(hl_region_end, (), ())

MPITALLY_TIMER(get_real_cyc)
MPITALLY_TIMER(get_real_nsec)
MPITALLY_TIMER(get_real_usec)
MPITALLY_TIMER(get_virt_cyc)
MPITALLY_TIMER(get_virt_nsec)
MPITALLY_TIMER(get_virt_usec)
// clang-format on

void papif_shutdown_() {
  PAPI_shutdown();
}

void papif_perror_(const char* text, Size size) {
  PAPI_perror(CString(text, size));
}

void papif_thread_id_(int* id) {
  *id = static_cast<int>(PAPI_thread_id());
}

void papif_get_clockrate_(int* megahertz) {
  *megahertz = PAPI_get_opt(PAPI_CLOCKRATE, nullptr);
}

void papif_set_inherit_(const int* set, const int* inherit, int* check) {
  PAPI_option_t option{};
  option.inherit = {*set, *inherit};
  *check = PAPI_set_opt(PAPI_INHERIT, &option);
}

void papif_set_event_domain_(const int* set, const int* domain, int* check) {
  PAPI_option_t option{};
  option.domain = {0, *set, *domain};
  *check = PAPI_set_opt(PAPI_DOMAIN, &option);
}

void papif_get_domain_(const int* set, int* domain, const int* mode, int* check) {
  PAPI_option_t option{};
  option.domain = {0, *set, PAPI_get_opt(PAPI_DEFDOM, nullptr)};
  *check = *mode == PAPI_DEFDOM ? PAPI_OK : PAPI_EINVAL;
  if (*mode == PAPI_DOMAIN) *check = PAPI_get_opt(PAPI_DOMAIN, &option);
  *domain = option.domain.domain;
}

void papif_get_granularity_(const int* set, int* granularity, const int* mode, int* check) {
  *granularity = PAPI_GRN_THR;
  *check = *mode == PAPI_DEFGRN ? PAPI_OK : PAPI_EINVAL;
  if (*mode == PAPI_GRANUL) *check = std::min(PAPI_num_events(*set), PAPI_OK);
}

void papif_get_exe_info_(char* path, char* name, void** text_start, void** text_end,
                         void** data_start, void** data_end, void** bss_start, void** bss_end,
                         int* check, Size path_size, Size name_size) {
  const PAPI_exe_info_t* const info = PAPI_get_executable_info();
  *check = info != nullptr ? PAPI_OK : PAPI_ENOINIT;
  if (info == nullptr) return;
  const PAPI_address_map_t& map = info->address_info;
  pad_into(info->fullname, path, path_size);
  pad_into(map.name, name, name_size);
  *text_start = map.text_start;
  *text_end = map.text_end;
  *data_start = map.data_start;
  *data_end = map.data_end;
  *bss_start = map.bss_start;
  *bss_end = map.bss_end;
}

void papif_event_name_to_code_(const char* name, int* code, int* check, Size size) {
  *check = PAPI_event_name_to_code(CString(name, size), code);
}

void papif_event_code_to_name_(const int* code, char* name, int* check, Size size) {
  std::array<char, PAPI_MAX_STR_LEN> found{};
  *check = PAPI_event_code_to_name(*code, found.data());
  pad_into(found.data(), name, size);
}

void papif_get_event_info_(const int* code, char* symbol, char* long_description,
                           char* short_description, int* count, char* note, int* flags, int* check,
                           Size symbol_size, Size long_size, Size short_size, Size note_size) {
  PAPI_event_info_t info{};
  *check = PAPI_get_event_info(*code, &info);
  pad_into(info.symbol, symbol, symbol_size);
  pad_into(info.long_descr, long_description, long_size);
  pad_into(info.short_descr, short_description, short_size);
  pad_into(info.note, note, note_size);
  *count = static_cast<int>(info.count);
  *flags = 0;
}

void papif_get_hardware_info_(int* cpus_per_node, int* nodes, int* cpus, int* vendor,
                              char* vendor_name, int* model, char* model_name, float* revision,
                              float* megahertz, Size vendor_size, Size model_size) {
  const PAPI_hw_info_t* const known = PAPI_get_hardware_info();
  const PAPI_hw_info_t info = known != nullptr ? *known : PAPI_hw_info_t{};
  *cpus_per_node = info.ncpu;
  *nodes = info.nnodes;
  *cpus = info.totalcpus;
  *vendor = info.vendor;
  *model = info.model;
  *revision = info.revision;
  *megahertz = info.mhz;
  pad_into(info.vendor_string, vendor_name, vendor_size);
  pad_into(info.model_string, model_name, model_size);
}

}  // extern "C"

}  // namespace mpitally::papi
