// What is sent and journalled of a rank's samples. Every page is cumulative.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collector/journal/page.hpp"
#include "collector/store/sample_rows.hpp"

namespace mpitally::sampling {

// A function or a source file. Pages refer to it by a digest that is the same on every host.
struct Name {
  static constexpr Section section = Section::sample_name;
  std::string text;
  std::string module;  // empty for a source file
  CodeCategory category = CodeCategory::other;

  static void fields(auto& self, auto& visit) { visit(self.text, self.module, self.category); }
};

struct Amount {
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;  // nanoseconds, or events

  Amount& operator+=(const Amount& more) {
    samples += more.samples;
    weight += more.weight;
    return *this;
  }
  static void fields(auto& self, auto& visit) { visit(self.samples, self.weight); }
};

struct FunctionSamples {
  wire::Digest name;
  Amount amount;

  static void fields(auto& self, auto& visit) { visit(self.name, self.amount); }
};

// Every sample is in one of `functions`.
struct FunctionPage {
  static constexpr Section section = Section::sampled_functions;
  std::string event;
  bool timed = true;
  std::uint32_t rate = 0;
  std::string problem;  // why some or all threads were not sampled
  std::uint64_t lost = 0;
  std::uint32_t threads = 0;
  std::uint32_t unsampled_threads = 0;
  std::uint32_t workers = 0;
  std::uint64_t worker_ns = 0;
  std::uint64_t worker_asleep_ns = 0;
  std::vector<FunctionSamples> functions;

  static void fields(auto& self, auto& visit) {
    visit(self.event, self.timed, self.rate, self.problem, self.lost, self.threads,
          self.unsampled_threads, self.workers, self.worker_ns, self.worker_asleep_ns,
          self.functions);
  }
};

struct LineSamples {
  std::uint32_t function = 0;
  std::uint32_t file = 0;
  std::int32_t line = 0;
  Amount amount;

  static void fields(auto& self, auto& visit) {
    visit(self.function, self.file, self.line, self.amount);
  }
};

struct StackSamples {
  std::vector<std::uint32_t> functions;  // innermost first
  Amount amount;

  static void fields(auto& self, auto& visit) { visit(self.functions, self.amount); }
};

// The hottest lines and stacks of the functions that the FunctionPage lists. They give names as
// positions in `names`.
struct DetailPage {
  static constexpr Section section = Section::sampled_details;
  std::vector<wire::Digest> names;
  std::vector<LineSamples> lines;
  std::vector<StackSamples> stacks;

  static void fields(auto& self, auto& visit) { visit(self.names, self.lines, self.stacks); }
};

}  // namespace mpitally::sampling
