#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "libcore/events/catalogue.hpp"
#include "libcore/events/event_list.hpp"
#include "libcore/events/presets.hpp"
#include "libcore/events/sysfs_events.hpp"

namespace mpitally::events {
namespace {

// Lets libpfm4 encode the events of CPUs other than this one.
const int encodes_inactive = ::setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);

EventDefinition named(std::string_view name) {
  const auto definition = Catalogue("", "").find(name);
  EXPECT_TRUE(definition) << name << ": " << definition.refusal().reason;
  return definition ? *definition : native_definition({}, "");
}

TEST(EventList, IsTheSameHoweverItIsTyped) {
  const std::vector<ListedEvent> clean{{"cycles"}, {"page-faults"}};
  for (const char* list :
       {"cycles,page-faults", " cycles ; page-faults,\r", "cycles page-faults",
        "\"cycles\",'page-faults',CYCLES,,", "{cycles=delta,none,page-faults}",
        "['cycles', 'page-faults']", "\ufeff\u201ccycles = delta,\u00a0page\u2011faults\u201d\n"}) {
    EXPECT_EQ(parse_event_list(list), clean) << list;
  }
}

TEST(EventList, KeepsTermsTogetherAndExpandsGroups) {
  const std::vector<ListedEvent> expected{{"cpu/event=1,umask=2/u"}, {"mem:0x10/8:w"},
                                          {"mem:0x20/8:w"},          {"PAPI_TOT_INS"},
                                          {"PAPI_TOT_CYC"},          {"faults", true}};
  EXPECT_EQ(parse_event_list("cpu/event=1,umask=2/u,mem:0x10/8:w,mem:0x20/8:w,IPC,faults=instant"),
            expected);
}

TEST(EventList, TakesGenericEventsOnlyIfAGroupHasNoOthers) {
  EXPECT_EQ(parse_event_list("cache", [](auto) { return true; }).back().name, "cache-misses");
  const auto lacks_one = [](std::string_view name) { return name == "PAPI_L3_TCM"; };
  EXPECT_EQ(parse_event_list("cache", lacks_one), parse_event_list("cache"));
}

TEST(EventNames, EverySpellingHasOneMeaning) {
  for (const char* name : {"page-faults", "perf::PAGE-FAULTS", "PERF_COUNT_SW_PAGE_FAULTS",
                           "Faults", "page_faults", "page-faults:u"}) {
    EXPECT_EQ(named(name).meaning, "page-faults");
    EXPECT_EQ(named(name).inputs.front().config, PERF_COUNT_SW_PAGE_FAULTS);
  }
  EXPECT_EQ(named("instructions").meaning, "PAPI_TOT_INS");
  EXPECT_TRUE(counts_the_same(named("papi_tot_cyc").inputs[0], named("cpu-cycles").inputs[0]));
  EXPECT_EQ(named("LLC-store-misses").inputs.front().config, 0x10102U);
  EXPECT_EQ(named("R01C2").inputs.front().config, 0x1c2U);
  EXPECT_EQ(named("task-clock").unit(), "ns");
}

TEST(EventNames, NeverLeaveOutTheOnlyLevelThatCounts) {
  EXPECT_EQ(named("cycles").inputs.front().levels, user_level);
  EXPECT_EQ(named("cycles:k").inputs.front().levels, kernel_level);
  EXPECT_EQ(named("cycles:u=1:k=1").inputs.front().levels, user_level | kernel_level);
  EXPECT_NE(named("perf::CS").inputs.front().levels & kernel_level, 0);
  EXPECT_FALSE(Catalogue("", "").find("context-switches:u"));
}

TEST(EventNames, SysfsFieldsGoToTheirBits) {
  const std::filesystem::path pmu = testing::TempDir() + "pmu-" + std::to_string(::getpid());
  std::filesystem::create_directories(pmu / "format");
  std::filesystem::create_directories(pmu / "events");
  std::ofstream(pmu / "type") << "9\n";
  std::ofstream(pmu / "format/event") << "config:0-7,32-35\n";
  std::ofstream(pmu / "format/edge") << "config1:18\n";
  std::ofstream(pmu / "events/fused") << "event=0x1d0\n";
  const auto counter = encode_sysfs_event(pmu, "fused,edge");
  EXPECT_EQ(counter->type, 9U);
  EXPECT_EQ(counter->config, 0x1000000d0U);
  EXPECT_EQ(counter->config1, 1U << 18);
  EXPECT_EQ(encode_sysfs_event(pmu, "event=0x1000").refusal().cause, Cause::malformed);
  EXPECT_EQ(encode_sysfs_event(pmu, "umask=1").refusal().cause, Cause::unknown_name);
  std::filesystem::remove_all(pmu);
}

#if defined(__x86_64__)
TEST(Presets, EveryX86FormulaEncodesForItsCpu) {
  int pmus = 0;
  for (const std::string& pmu : preset_pmus()) {
    if (pmu.starts_with("arm_")) continue;
    ++pmus;
    const std::vector<std::string> names = presets_of(pmu);
    EXPECT_GE(names.size(), 40U) << pmu;
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size()) << pmu;
    for (const std::string& name : names) {
      const auto definition = define_preset_for(presets().at(find_preset(name).value()), pmu);
      EXPECT_TRUE(definition) << pmu << ' ' << name << ": " << definition.refusal().reason;
    }
  }
  EXPECT_EQ(pmus, 9);
}

TEST(Presets, IntelsSharedMasksWeighEachWidthAsTheSeparateOnesDo) {
  // The operations that one event of a single mask adds to a preset.
  const auto weight = [](const char* preset, const std::string& pmu, std::uint64_t mask) {
    const auto definition = define_preset_for(presets().at(find_preset(preset).value()), pmu);
    std::vector<long double> inputs;
    for (const Counter& input : definition->inputs) {
      EXPECT_EQ(input.config & 0xff, 0xc7U);
      inputs.push_back((input.config >> 8 & mask) != 0 ? 1 : 0);
    }
    return compute(definition->formula, inputs, 0).value();
  };
  for (const char* pmu : {"skx", "icx", "spr"}) {
    for (std::uint64_t mask = 1; mask < 256; mask *= 2) {
      const long double doubles = weight("PAPI_DP_OPS", pmu, mask);
      EXPECT_EQ(weight("PAPI_FP_OPS", pmu, mask), doubles + weight("PAPI_SP_OPS", pmu, mask));
      EXPECT_EQ(weight("PAPI_VEC_DP", pmu, mask), doubles > 1 ? 1 : 0);
    }
  }
}
#endif

}  // namespace
}  // namespace mpitally::events
