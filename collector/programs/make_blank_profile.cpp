// make-blank-profile SCRATCH SOURCE: writes the C++ file that defines `blank_profile`. Most jobs
// leave half of the tables empty, and HDF5 takes as long to make those as the others.
#include <fstream>
#include <iostream>
#include <set>

#include "collector/store/hdf5_profile.hpp"

namespace {

// A blank table that gets rows has to be deleted first, which adds a quarter to making it.
bool is_usually_filled(const mpitally::Profile& p, const mpitally::AnyTable* table) {
  const std::set<const mpitally::AnyTable*> usual{&p.call_path_summary,
                                                  &p.call_paths,
                                                  &p.clocks,
                                                  &p.communicators,
                                                  &p.cpu_times,
                                                  &p.events,
                                                  &p.file_path_summary,
                                                  &p.file_paths,
                                                  &p.file_summary,
                                                  &p.files,
                                                  &p.frames,
                                                  &p.function_summary,
                                                  &p.functions,
                                                  &p.hosts,
                                                  &p.last_calls,
                                                  &p.members,
                                                  &p.mpi,
                                                  &p.mpi_summary,
                                                  &p.other_io,
                                                  &p.ranks,
                                                  &p.sample_summary,
                                                  &p.samples,
                                                  &p.sampling,
                                                  &p.sensor_timeline,
                                                  &p.sensors,
                                                  &p.site_summary,
                                                  &p.sites,
                                                  &p.sleeps,
                                                  &p.slow_stacks,
                                                  &p.stacks,
                                                  &p.stretches,
                                                  &p.symbols,
                                                  &p.thread_summary,
                                                  &p.threads,
                                                  &p.time,
                                                  &p.time_summary,
                                                  &p.timed_samples,
                                                  &p.timeline,
                                                  &p.trace_calls,
                                                  &p.trends};
  return usual.contains(table);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  {
    mpitally::ProfileWriter writer(argv[1]);
    const mpitally::Profile empty;
    for (const mpitally::AnyTable* table : empty.tables()) {
      if (!is_usually_filled(empty, table)) writer.draft(*table);
    }
    writer.end_draft();
  }
  std::ifstream file(argv[1]);
  std::ofstream source(argv[2]);
  source << "#include \"collector/root/blank_profile.hpp\"\n"
         << "using namespace std::literals;\n"
         << "constexpr std::string_view mpitally::blank_profile = \"" << std::oct;
  for (char byte = 0; file.get(byte);) source << '\\' << (byte & 0xff);
  source << "\"sv;\n" << std::flush;
  return file.eof() && source ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
