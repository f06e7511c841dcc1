// fuzz_NAME FOLDER: runs a target on no input, and on each file of its corpus, without libFuzzer.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "tests/fuzz/target.hpp"

int main(int argc, char** argv) {
  using mpitally::fuzz::expect;
  expect(argc == 2, "a corpus is named");
  std::error_code error;
  std::filesystem::directory_iterator entry(argv[1], error);
  expect(!error && entry != end(entry), "the corpus has inputs");
  const std::uint8_t nothing = 0;
  LLVMFuzzerTestOneInput(&nothing, 0);
  for (; entry != end(entry); entry.increment(error)) {
    std::cerr << entry->path().filename() << '\n';
    std::ifstream file(entry->path(), std::ios::binary);
    const std::vector<std::uint8_t> input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}
