// A rank for node_scale.sh: for 45 seconds it changes all of its 200 regions twice a second. It
// calls no MPI and mostly sleeps, so that two cores can hold 128 of it.
#include <mpitally/mpitally.h>

#include <chrono>
#include <string>
#include <thread>

int main() {
  for (int turn = 0; turn < 90; ++turn) {
    for (int region = 0; region < 200; ++region) {
      const std::string name = "region " + std::to_string(region);
      mpitally_region_begin(name.c_str());
      mpitally_region_end(name.c_str());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}
