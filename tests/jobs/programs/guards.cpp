// The scope guard, as C++11: with exceptions, names that change or go, and a static's lifetime.
#include <mpitally/mpitally.hpp>
#include <stdexcept>
#include <string>

namespace {

const mpitally::Region whole_program("static");

void fail() {
  const mpitally::Region region("throws");
  throw std::runtime_error("planted");
}

}  // namespace

int main() {
  int caught = 0;
  for (int step = 0; step < 3; ++step) {
    std::string name = "step";
    const mpitally::Region region(name);
    name = "changed";
    try {
      fail();
    } catch (const std::runtime_error&) {
      ++caught;
    }
    const mpitally::Region temporary(std::string(100, 'x'));
  }
  const mpitally::Region nameless(static_cast<const char*>(nullptr));
  const mpitally::Region last("last");
  return caught == 3 && nameless.status() == MPITALLY_ERROR_NAME && last.status() == 0 ? 0 : 9;
}
