#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector/store/chunk_compressor.hpp"
#include "collector/store/hdf5_library.hpp"

namespace mpitally::hdf5 {

// The properties of a dataset that lies in its header.
Handle compact_layout();

// What the datasets of a file share.
struct Destination {
  hid_t file;
  std::function<void()> progress;
  ChunkCompressor compressor;
  std::size_t unfinished_names = 0;
  Handle compact = compact_layout();
};

// Writes a dataset whose length is not known beforehand, and holds at most two chunks of it.
class DatasetWriter {
 public:
  // Is given `count` rows that lie at `bytes`, from the caller's row `first` on.
  using Copy = std::function<void(std::size_t first, std::size_t count, std::byte* bytes)>;

  // Rows have `columns` values of `width` bytes; with 0, the dataset has one dimension.
  DatasetWriter(Destination& destination, Handle type, std::size_t width, std::size_t columns = 0);

  // `fill` writes into zeroed memory.
  void append(std::size_t rows, const Copy& fill);
  void read_back(std::size_t first_row, std::size_t rows, const Copy& take);
  // Gives the dataset its name. After this, the writer can only serve as a `draft`.
  Handle finish(hid_t group, const char* name);
  // These two take the place of `finish` where an earlier dataset has the right type and shape.
  bool fits_in(const DatasetWriter& draft) const;
  void overwrite(const DatasetWriter& draft, hid_t group, const char* name) const;

 private:
  int dimensions() const { return columns_ == 0 ? 1 : 2; }
  bool is_compact() const;
  void create_unfinished();
  void create(hid_t group, const char* name, bool may_grow);
  void write_pending();
  std::byte* stored_chunk(std::size_t first_row);

  Destination& destination_;
  Handle type_;
  std::size_t width_;
  std::size_t columns_;
  std::size_t row_bytes_;
  std::size_t chunk_rows_;
  std::optional<Handle> dataset_;
  std::string unfinished_name_;
  ChunkCompressor::History history_;
  std::size_t stored_rows_ = 0;
  std::vector<std::byte> pending_;  // the rows after those
  std::vector<std::byte> reread_;   // the chunk that starts at `reread_row_`
  std::size_t reread_row_ = 0;
};

}  // namespace mpitally::hdf5
