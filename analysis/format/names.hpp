// What the things of a profile are called in sentences. Users' names come out short and printable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

using Ranks = std::vector<std::int32_t>;  // ascending

std::string_view state_name(RankState state);
std::string_view ending_name(Ending ending);
std::string signal_name(int number);          // "SIGSEGV"
std::string finding_title(std::string kind);  // "Late arrival"

// These two give the stored text, or nothing for an id of -1.
std::string_view path_of(const Profile& profile, std::int32_t region_id);
std::string_view host_of(const Profile& profile, const RankRow& rank);

// What follows the last slash.
inline std::string file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

// The stored text that tells most in little room: "halo.c:88", or else the calling function.
std::string short_site(const SiteRow& site);

std::string name_region(const Profile& profile, std::int32_t region_id);  // "step/halo"
std::string in_region(const Profile& profile, std::int32_t region_id);    // " in step/halo" or ""
std::string name_call(const Profile& profile, std::int32_t site_id);      // "MPI_Recv at halo.c:88"
std::string name_hosts(const Profile& profile, const Ranks& ranks);       // "n01 and n02"
std::string name_ranks_and_hosts(const Profile& profile, const Ranks& ranks);  // "rank 37 (n04)"

// "MPI_Recv at halo.c:88, in step/halo"
std::string name_call_in_region(const Profile& profile, std::int32_t site_id,
                                std::int32_t region_id);

// The verb that agrees with `ranks`.
inline std::string_view verb(const Ranks& ranks, std::string_view one, std::string_view several) {
  return ranks.size() == 1 ? one : several;
}

}  // namespace mpitally::analysis
