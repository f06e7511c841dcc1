#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "collector/sampling/sample_pages.hpp"
#include "collector/store/profile.hpp"

namespace mpitally::sampling {

// Makes a profile's tables of hot functions from the ranks' pages, which may hold anything.
class SampleTables {
 public:
  using FindName = std::function<std::optional<Name>(wire::Digest)>;
  SampleTables(Profile& profile, FindName find_name)
      : profile_(profile), find_name_(std::move(find_name)) {}

  // In the order of the ranks. `details` may be older than `page`.
  void add_rank(std::int32_t rank, const FunctionPage& page, const DetailPage& details);
  void finish();

 private:
  struct Total {
    std::int64_t samples = 0;
    double seconds = not_measured;
    double event_count = not_measured;
    void add(Amount amount, bool timed);
  };
  using Amounts = std::map<std::int32_t, Amount>;  // by function_id

  const Name& name_of(wire::Digest digest);
  std::int32_t function_id(wire::Digest digest);
  void add_sampling_row(std::int32_t rank, const FunctionPage& page, const Amounts& amounts);
  void add_details(const DetailPage& details, bool timed, Amounts amounts);
  void note(std::int32_t rank, const std::string& text);

  Profile& profile_;
  FindName find_name_;
  std::unordered_map<std::uint64_t, Name> names_;
  std::unordered_map<std::uint64_t, std::int32_t> function_ids_;
  std::map<std::tuple<std::int32_t, std::string, std::int32_t>, Total> lines_;
  std::map<std::pair<std::string, std::int32_t>, Total> stacks_;
  std::map<std::string, NoteRow> notes_;
};

}  // namespace mpitally::sampling
