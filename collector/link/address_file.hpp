// The private file through which the hosts of a job elect a root and find it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "collector/link/protocol.hpp"

namespace mpitally {

using AddressPlaces = std::vector<std::filesystem::path>;

// Ranks on other hosts may lack our variables, so the places depend only on what launchers give
// every rank. There are two, since either folder may be read-only or not shared.
AddressPlaces address_places(wire::Digest job, const std::string& working_folder);

// That of a root outside the job step, which ranks are told by a variable.
std::filesystem::path outside_address_place(const std::filesystem::path& output);

// Only from a file that is this user's and that no one else can read.
std::optional<RootAddress> read_address(const AddressPlaces& places);

// Removes the files that name the root of `run`, or, with 0, that name none.
void remove_address(const AddressPlaces& places, wire::Digest run);

// The right to be the root. The files go with it.
class AddressClaim {
 public:
  // Nothing if another host has claimed first.
  static std::optional<AddressClaim> make(const AddressPlaces& places);

  AddressClaim(AddressClaim&&) noexcept = default;
  AddressClaim& operator=(AddressClaim&& other) noexcept {
    files_.swap(other.files_);
    return *this;
  }
  ~AddressClaim();

  // False if no place could be written.
  bool publish(const RootAddress& address);

 private:
  AddressClaim() = default;
  AddressPlaces files_;
};

}  // namespace mpitally
