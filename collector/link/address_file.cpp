#include "collector/link/address_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>

#include "collector/journal/files.hpp"
#include "libcore/settings/settings.hpp"

namespace mpitally {

namespace fs = std::filesystem;

namespace {

bool is_private(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == ::geteuid() && (status.st_mode & 077) == 0;
}

bool is_private_file(const fs::path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && is_private(status);
}

std::optional<RootAddress> read_one(const fs::path& path) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || !is_private(status)) return std::nullopt;
  std::string bytes(64 << 10, '\0');
  bytes.resize(static_cast<std::size_t>(
      std::max<ssize_t>(0, ::read(file.get(), bytes.data(), bytes.size()))));
  const FrameScan scan = scan_frame(bytes);
  if (scan.result != FrameScan::Result::whole) return std::nullopt;
  return wire::decode<RootAddress>(scan.frame.body);
}

std::string home_folder() {
  if (const auto home = variable("HOME")) return *home;
  const passwd* user = ::getpwuid(::geteuid());
  return user != nullptr ? user->pw_dir : "";
}

}  // namespace

AddressPlaces address_places(wire::Digest job, const std::string& working_folder) {
  AddressPlaces places;
  for (const std::string& folder : {home_folder(), working_folder}) {
    std::error_code error;
    if (folder.empty() ||
        (!places.empty() && fs::equivalent(places[0].parent_path(), folder, error)))
      continue;
    places.push_back(fs::path(folder) / fmt::format(".mpitally-{:016x}.address", job.bits));
  }
  return places;
}

fs::path outside_address_place(const fs::path& output) {
  return output.parent_path() / ('.' + output.filename().string() + ".address");
}

std::optional<RootAddress> read_address(const AddressPlaces& places) {
  for (const fs::path& place : places) {
    if (auto address = read_one(place)) return address;
  }
  return std::nullopt;
}

void remove_address(const AddressPlaces& places, wire::Digest run) {
  for (const fs::path& place : places) {
    if (is_private_file(place) && read_one(place).value_or(RootAddress{}).run == run)
      ::unlink(place.c_str());
  }
}

std::optional<AddressClaim> AddressClaim::make(const AddressPlaces& places) {
  AddressClaim claim;
  for (const fs::path& place : places) {
    // Exclusive creation is decided by the file server, whatever this host has cached.
    const FileDescriptor file(::open(place.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file) {
      claim.files_.push_back(place);
    } else if (errno == EEXIST && is_private_file(place)) {
      return std::nullopt;
    }
  }
  return claim;
}

AddressClaim::~AddressClaim() {
  for (const fs::path& file : files_) ::unlink(file.c_str());
}

bool AddressClaim::publish(const RootAddress& address) {
  const std::string frame = make_frame(FrameType::header, wire::encode(address));
  bool published = false;
  for (const fs::path& path : files_) {
    // In place: a reader that comes too early finds no whole frame, and comes again.
    const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW));
    published |=
        ::write(file.get(), frame.data(), frame.size()) == static_cast<ssize_t>(frame.size());
  }
  return published;
}

}  // namespace mpitally
