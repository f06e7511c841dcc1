#include <fstream>
#include <map>
#include <stdexcept>

#include "collector/store/hdf5_profile.hpp"
#include "collector/store/table_writer.hpp"
#include "collector/store/valid_text.hpp"

namespace mpitally {
namespace {

using hdf5::checked;
using hdf5::Handle;

constexpr std::string_view file_description =
    "The profile of a job. /job has attributes; every other group is a table, whose datasets are "
    "its columns. An id is the index of a row in the table that defines it. What was not measured "
    "is NaN, or -1 in an integer.";

Handle access_for_writing() {
  Handle access = hdf5::prepare_file_access();
  // The formats of HDF5 1.8 have checksums, and every reader in use knows them.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  return access;
}

Handle start_file(const std::filesystem::path& path, std::string_view blank) {
  const Handle access = access_for_writing();
  if (blank.empty()) return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  if (!(std::ofstream(path) << blank << std::flush))
    throw std::runtime_error(std::generic_category().message(errno));
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
}

}  // namespace

class ProfileWriter::File {
 public:
  File(const std::filesystem::path& path, std::function<void()> progress, std::string_view blank)
      : file_(start_file(path, blank)), destination_{file_, std::move(progress), {}} {
    if (!blank.empty()) {
      for (const Profile empty; const AnyTable* table : empty.tables()) {
        if (checked(H5Lexists(file_, table->name().c_str(), H5P_DEFAULT)) > 0)
          blank_columns_[table->name()] = table->columns().size();
      }
    }
    // Keeps a table's links in its header, where creating them costs least.
    checked(H5Pset_link_phase_change(group_properties_, 64, 48));
    checked(H5Pset_link_creation_order(group_properties_, H5P_CRT_ORDER_TRACKED));
  }

  hdf5::TableWriter& writer_of(const AnyTable& table) {
    return writers_.try_emplace(table.name(), destination_, table).first->second;
  }

  void draft(const AnyTable& table) {
    if (stays_blank(table)) return;
    hdf5::TableWriter& writer =
        drafts_.try_emplace(table.name(), destination_, table).first->second;
    writer.append(table);
    writer.seal();
    create_table(table, writer);
  }

  // Emptying HDF5's cache takes as long as writing it, and only closing the file does both.
  void reopen(const std::filesystem::path& path) {
    file_.close();
    file_ = Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, access_for_writing()));
    destination_.file = file_;
  }

  void finish(const Profile& profile) {
    set_text(file_, "format", hdf5::format_name);
    set_attribute(file_, "format_version", H5T_NATIVE_INT32, &hdf5::format_version);
    set_text(file_, "description", file_description);
    write_job(new_group("job"), profile.job);
    for (const AnyTable* table : profile.tables()) {
      write_table(*table);
      if (destination_.progress) destination_.progress();
    }
    file_.close();
  }

 private:
  bool stays_blank(const AnyTable& table) const {
    const auto blank = blank_columns_.find(table.name());
    return blank != blank_columns_.end() && blank->second == table.columns().size() &&
           table.row_count() == 0 && table.events().columns == 0 &&
           !writers_.contains(table.name());
  }

  Handle new_group(const char* name) const {
    return Handle(H5Gcreate2(file_, name, H5P_DEFAULT, group_properties_, H5P_DEFAULT));
  }

  void set_attribute(hid_t object, const char* name, hid_t type, const void* value) const {
    const Handle attribute(H5Acreate2(object, name, type, scalar_, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute, type, value));
  }

  void set_text(hid_t object, const char* name, std::string_view text) const {
    const std::string valid = valid_text(text);
    checked(H5Tset_size(attribute_text_, valid.size() + 1));
    set_attribute(object, name, attribute_text_, valid.c_str());
  }

  void write_job(hid_t group, const Job& job) const {
    // An attribute cannot have attributes of its own.
    std::string description = "What ran";
    for (const Column& column : job_columns()) {
      description.append(". ").append(column.name);
      if (!column.unit.empty()) description.append(" (").append(column.unit).append(")");
      description.append(": ").append(column.description);
      if (column.type == ColumnType::text) {
        set_text(group, column.name.c_str(), job_cells(job, column).at<std::string>(0));
      } else {
        set_attribute(group, column.name.c_str(), hdf5::value_type(column),
                      job_cells(job, column).first);
      }
    }
    set_text(group, "description", description);
  }

  void create_table(const AnyTable& table, hdf5::TableWriter& writer) {
    if (blank_columns_.erase(table.name()) != 0)
      checked(H5Ldelete(file_, table.name().c_str(), H5P_DEFAULT));
    const Handle group = new_group(table.name().c_str());
    set_text(group, "description", table.description());
    if (table.version() != 1) set_text(group, "version", std::to_string(table.version()));
    if (const auto activity = table.activity())
      set_text(group, "activity", activity_name(*activity));
    writer.finish(group,
                  [this](hid_t dataset, std::string_view unit, std::string_view description) {
                    set_text(dataset, "unit", unit);
                    set_text(dataset, "description", description);
                  });
  }

  void write_table(const AnyTable& table) {
    if (stays_blank(table)) return;
    const char* const name = table.name().c_str();
    if (!writers_.contains(name)) writer_of(table).append(table);
    const auto own = writers_.extract(name);
    const auto draft = drafts_.extract(name);
    own.mapped().seal();
    if (draft && own.mapped().fits_in(draft.mapped()))
      return own.mapped().overwrite(draft.mapped(), Handle(H5Gopen2(file_, name, H5P_DEFAULT)));
    if (draft) checked(H5Ldelete(file_, name, H5P_DEFAULT));
    create_table(table, own.mapped());
  }

  Handle file_;
  hdf5::Destination destination_;
  std::map<std::string, hdf5::TableWriter> writers_;
  std::map<std::string, hdf5::TableWriter> drafts_;
  std::map<std::string, std::size_t> blank_columns_;  // of each table that is still the blank one
  Handle scalar_{H5Screate(H5S_SCALAR)};
  Handle attribute_text_ = hdf5::text_type(1);
  Handle group_properties_{H5Pcreate(H5P_GROUP_CREATE)};
};

ProfileWriter::ProfileWriter(std::filesystem::path path, std::function<void()> progress,
                             std::string_view blank)
    : path_(std::move(path)) {
  writing([&] { file_ = std::make_unique<File>(path_, std::move(progress), blank); });
}

ProfileWriter::~ProfileWriter() = default;

void ProfileWriter::append(const AnyTable& part) {
  writing([&] { file_->writer_of(part).append(part); });
}

void ProfileWriter::read_back(AnyTable& part, std::size_t first_row) {
  writing([&] { file_->writer_of(part).read_back(part, first_row); });
}

void ProfileWriter::draft(const AnyTable& table) {
  writing([&] { file_->draft(table); });
}

void ProfileWriter::end_draft() {
  writing([&] { file_->reopen(path_); });
}

void ProfileWriter::finish(const Profile& profile) {
  writing([&] { file_->finish(profile); });
}

void ProfileWriter::writing(const std::function<void()>& write) const {
  try {
    write();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot write " + path_.string() + ": " + error.what());
  }
}

}  // namespace mpitally
