// A scope guard for regions. Needs C++11.
#ifndef MPITALLY_MPITALLY_HPP
#define MPITALLY_MPITALLY_HPP

#include <mpitally/mpitally.h>

#include <cstddef>
#include <cstring>
#include <string>

namespace mpitally {

// A region that is open for as long as the object lives:
//
//     mpitally::Region region("solve");
//
// The guard has its own copy of the name, so the caller's may change or go.
class Region {
 public:
  explicit Region(const char* name) {
    const std::size_t size = name == nullptr ? 0 : std::strlen(name) + 1;
    if (size > sizeof short_name_) {
      long_name_ = name;
    } else if (size > 0) {
      std::memcpy(short_name_, name, size);
    }
    status_ = mpitally_region_begin(this->name());
  }
  explicit Region(const std::string& name) : Region(name.c_str()) {}
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    if (status_ == MPITALLY_OK) mpitally_region_end(name());
  }

  // What mpitally_region_begin returned.
  int status() const { return status_; }

 private:
  const char* name() const { return long_name_.empty() ? short_name_ : long_name_.c_str(); }

  char short_name_[64] = {};
  std::string long_name_;
  int status_;
};

}  // namespace mpitally

#endif
