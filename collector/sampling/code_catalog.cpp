#include "collector/sampling/code_catalog.hpp"

#include <algorithm>
#include <charconv>

#include "collector/sampling/code_category.hpp"
#include "collector/symbols/module.hpp"
#include "libcore/system/hash.hpp"

namespace mpitally::sampling {
namespace {

constexpr std::size_t most_places = 50'000;

std::string module_and_offset(const std::string& path, std::uint64_t offset) {
  char digits[16];
  char* end = std::to_chars(digits, std::end(digits), offset, 16).ptr;
  return path.substr(path.rfind('/') + 1) + "+0x" + std::string(digits, end);
}

bool in_header(const SourceLocation& frame) {
  const std::string_view file = std::string_view(frame.file).substr(frame.file.rfind('/') + 1);
  const std::size_t dot = file.rfind('.');
  if (dot == std::string_view::npos) return true;  // as in <vector>
  const std::string_view type = file.substr(dot + 1);
  return type.starts_with('h') || type == "H" || type == "tcc" || type == "ipp" || type == "inl";
}

// Compilers inline whole solvers into `main`, so an inlined function gets its own samples. But the
// accessors and operators of headers would hide the loops that use them, as would a lambda.
bool is_worth_naming(const SourceLocation& frame) {
  return !in_header(frame) && !frame.function.empty() &&
         frame.function.find("operator()") == std::string::npos;
}

}  // namespace

SharedName CodeCatalog::intern(Name name) {
  const std::uint64_t digest = hash_text(0, wire::encode(name)) | 1;
  SharedName& known = names_[digest];
  if (!known) known = std::make_shared<const KnownName>(KnownName{std::move(name), {digest}});
  return known;
}

SharedName CodeCatalog::on_behalf_of(CodeCategory runtime, const Name& function) {
  const char* mark = runtime == CodeCategory::mpi ? " (for MPI)" : " (for OpenMP)";
  return intern({function.text + mark, function.module, runtime});
}

const Place& CodeCatalog::place_at(CodeFile& file, std::uint64_t file_offset) {
  if (file.inode == 0) file_offset = 0;
  if (!std::exchange(file.opened, true) && file.inode != 0) {
    file.module = symbolizer_.open(file.path, file.inode, file.pid);
  }
  const std::uint64_t identity = file.module != nullptr
                                     ? reinterpret_cast<std::uintptr_t>(file.module)
                                     : hash_text(0, file.path);
  const std::uint64_t key = hash_number(identity, file_offset);
  if (const auto known = places_.find(key); known != places_.end()) return known->second;

  if (std::max(places_.size(), names_.size()) >= most_places) {
    places_.clear();
    names_.clear();
  }
  const auto start = TimeAllowance::Clock::now();
  const bool thorough = has_time();
  Place& place = thorough ? places_[key] : provisional_;
  place = look_up(file, file_offset, thorough);
  time_.charge_since(start);
  return place;
}

Place CodeCatalog::look_up(const CodeFile& file, std::uint64_t file_offset, bool lines) {
  if (file.inode == 0) {
    if (file.path.starts_with('[')) return {{intern({file.path, "", CodeCategory::other})}};
    return {{intern({"[generated code]", "", CodeCategory::application})}};
  }
  CodeCategory category = category_of_module(file.path);
  Place place;
  place.openmp = category == CodeCategory::openmp;
  const auto address = file.module != nullptr ? file.module->address_of(file_offset) : std::nullopt;
  if (!address) {
    place.functions = {intern({module_and_offset(file.path, file_offset), file.path, category})};
    return place;
  }

  // Lines of libraries that the user cannot change are not worth inflating their debug files for.
  const bool own = category == CodeCategory::application;
  auto frames = file.module->frames_at(*address, own && lines);
  const auto outermost = frames.end() - 1;
  if (outermost->function.empty()) {
    outermost->function = module_and_offset(file.path, file.module->function_start(*address));
  }
  const auto source = std::find_if_not(frames.begin(), outermost, in_header);
  if (source->line > 0) {
    place.file = intern({source->file});
    place.line = source->line;
  }
  if (own) category = category_of_function(outermost->function);
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    if (frame != outermost && !is_worth_naming(*frame)) continue;
    place.functions.push_back(intern({frame->function, file.path, category}));
  }
  place.openmp = category == CodeCategory::openmp || file.module->is_openmp_body(*address);
  place.frameless = file.module->is_frameless(*address);
  return place;
}

}  // namespace mpitally::sampling
