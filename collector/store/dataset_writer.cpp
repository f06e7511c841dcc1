#include "collector/store/dataset_writer.hpp"

#include <algorithm>

namespace mpitally::hdf5 {
namespace {

// A dataset up to this size lies in its header, which is checksummed and much quicker to make.
constexpr std::size_t compact_bytes = 16 << 10;
constexpr std::size_t chunk_bytes = 256 << 10;

}  // namespace

Handle compact_layout() {
  Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_layout(properties, H5D_COMPACT));
  checked(H5Pset_obj_track_times(properties, false));
  return properties;
}

DatasetWriter::DatasetWriter(Destination& destination, Handle type, std::size_t width,
                             std::size_t columns)
    : destination_(destination),
      type_(std::move(type)),
      width_(width),
      columns_(columns),
      row_bytes_(width * std::max<std::size_t>(columns, 1)),
      chunk_rows_(std::max<std::size_t>(chunk_bytes / row_bytes_, 1)) {}

void DatasetWriter::append(std::size_t rows, const Copy& fill) {
  for (std::size_t done = 0; done < rows;) {
    if (pending_.size() == chunk_rows_ * row_bytes_) {
      if (!dataset_) create_unfinished();
      write_pending();
    }
    const std::size_t held = pending_.size();
    const std::size_t count = std::min(rows - done, chunk_rows_ - held / row_bytes_);
    pending_.resize(held + count * row_bytes_);
    fill(done, count, &pending_[held]);
    done += count;
  }
}

// It goes into its table last, since readers take the columns in the order of that. Until then it
// needs some other name: if a dataset without one leaves HDF5's cache, then closing it deletes it,
// even once it has been linked.
void DatasetWriter::create_unfinished() {
  unfinished_name_ = "unfinished " + std::to_string(++destination_.unfinished_names);
  create(destination_.file, unfinished_name_.c_str(), true);
}

void DatasetWriter::create(hid_t group, const char* name, bool may_grow) {
  const hsize_t shape[] = {chunk_rows_, columns_};
  const hsize_t most[] = {may_grow ? H5S_UNLIMITED : chunk_rows_, columns_};
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_chunk(properties, dimensions(), shape));
  if (H5Tget_class(type_) != H5T_STRING) checked(H5Pset_shuffle(properties));
  checked(H5Pset_deflate(properties, Z_BEST_SPEED));
  dataset_.emplace(H5Dcreate2(group, name, type_,
                              Handle(H5Screate_simple(dimensions(), shape, most)), H5P_DEFAULT,
                              properties, H5P_DEFAULT));
}

void DatasetWriter::write_pending() {
  const hsize_t corner[] = {stored_rows_, 0};
  stored_rows_ += pending_.size() / row_bytes_;
  const hsize_t shape[] = {stored_rows_, columns_};
  checked(H5Dset_extent(*dataset_, shape));
  pending_.resize(chunk_rows_ * row_bytes_);
  const auto chunk = destination_.compressor.compress(
      pending_, H5Tget_class(type_) != H5T_STRING ? width_ : 1, history_);
  checked(H5Dwrite_chunk(*dataset_, H5P_DEFAULT, 0, corner, chunk.size(), chunk.data()));
  pending_.clear();
  if (destination_.progress) destination_.progress();
}

std::byte* DatasetWriter::stored_chunk(std::size_t first_row) {
  if (reread_.empty() || reread_row_ != first_row) {
    const hsize_t corner[] = {first_row, 0};
    const hsize_t shape[] = {chunk_rows_, columns_};
    const Handle part(H5Dget_space(*dataset_));
    checked(H5Sselect_hyperslab(part, H5S_SELECT_SET, corner, nullptr, shape, nullptr));
    reread_.resize(chunk_rows_ * row_bytes_);
    checked(H5Dread(*dataset_, type_, Handle(H5Screate_simple(dimensions(), shape, nullptr)), part,
                    H5P_DEFAULT, reread_.data()));
    reread_row_ = first_row;
  }
  return reread_.data();
}

void DatasetWriter::read_back(std::size_t first_row, std::size_t rows, const Copy& take) {
  for (std::size_t done = 0; done < rows;) {
    const std::size_t row = first_row + done;
    const std::size_t skipped = row % chunk_rows_;
    const std::size_t count = std::min(rows - done, chunk_rows_ - skipped);
    std::byte* const chunk = row < stored_rows_ ? stored_chunk(row - skipped) : pending_.data();
    take(done, count, chunk + skipped * row_bytes_);
    done += count;
  }
}

bool DatasetWriter::is_compact() const {
  return !dataset_ && pending_.size() <= compact_bytes;
}

bool DatasetWriter::fits_in(const DatasetWriter& draft) const {
  return is_compact() && draft.is_compact() && pending_.size() == draft.pending_.size() &&
         columns_ == draft.columns_ && checked(H5Tequal(type_, draft.type_)) > 0;
}

void DatasetWriter::overwrite(const DatasetWriter& draft, hid_t group, const char* name) const {
  if (pending_ == draft.pending_) return;
  const Handle dataset(H5Dopen2(group, name, H5P_DEFAULT));
  checked(H5Dwrite(dataset, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, pending_.data()));
}

Handle DatasetWriter::finish(hid_t group, const char* name) {
  const hsize_t shape[] = {pending_.size() / row_bytes_, columns_};
  if (is_compact()) {
    Handle dataset(H5Dcreate2(group, name, type_,
                              Handle(H5Screate_simple(dimensions(), shape, nullptr)), H5P_DEFAULT,
                              destination_.compact, H5P_DEFAULT));
    if (!pending_.empty())
      checked(H5Dwrite(dataset, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, pending_.data()));
    return dataset;
  }
  if (dataset_) {
    checked(H5Lmove(destination_.file, unfinished_name_.c_str(), group, name, H5P_DEFAULT,
                    H5P_DEFAULT));
  } else {
    chunk_rows_ = shape[0];
    create(group, name, false);
  }
  write_pending();
  return std::move(*dataset_);
}

}  // namespace mpitally::hdf5
