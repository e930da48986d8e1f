#include "fields/series/table.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <fstream>

#include "io/fits_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::series {
namespace {

namespace fs = std::filesystem;

/// Goes to the first table that has the first column wanted, or else to the first of all.
void go_to_table(io::FitsFile& file, const fs::path& path, std::span<const ColumnName> wanted) {
  std::optional<int> first;
  for (int unit = 1, count = file.units(); unit < count; ++unit) {
    file.go_to(unit);
    if (file.kind() != io::FitsFile::Kind::table) continue;
    if (!wanted.empty() && file.column(wanted.front().name)) return;
    if (!first) first = unit;
  }
  if (!first) throw InputError(fmt::format("{} is a FITS file without a table", path.string()));
  file.go_to(*first);
}

std::vector<Column> read_fits_table(const fs::path& path, std::span<const ColumnName> wanted) {
  io::FitsFile file(path);
  go_to_table(file, path, wanted);
  const std::vector<io::FitsColumn> all = file.columns();
  const auto is_plain = [](const io::FitsColumn& one) { return !one.is_text && one.repeat == 1; };
  std::vector<std::string> names;
  std::vector<Column> columns;
  for (const io::FitsColumn& one : all) {
    names.push_back(one.name);
    if (!wanted.empty()) continue;
    columns.push_back(
        {one.name, is_plain(one) ? file.numbers(one) : std::vector<double>{}, {}, !is_plain(one)});
  }
  for (const ColumnName& name : wanted) {
    const io::FitsColumn& one = all[find_column(path, names, name)];
    if (one.repeat != 1 || (one.is_text && !name.is_label)) {
      throw InputError(fmt::format("{}: the column {} of {} does not hold one number in each row",
                                   path.string(), one.name, name.key));
    }
    columns.push_back(name.is_label ? Column{one.name, {}, file.texts(one), true}
                                    : Column{one.name, file.numbers(one)});
  }
  return columns;
}

/// Whether it starts as text does. An HDF5 file may too, but is recognised before this is asked.
bool looks_like_text(const fs::path& file) {
  std::string start(128, '\0');
  std::ifstream stream(file, std::ios::binary);
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  const bool is_utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  return is_utf16 ||
         (!start.empty() && start.find('\0') == start.npos && !start.starts_with("SIMPLE  =") &&
          !start.starts_with("version https://git-lfs"));
}

}  // namespace

std::size_t find_column(const fs::path& file, std::span<const std::string> names,
                        const ColumnName& wanted) {
  if (wanted.number > 0) {
    if (wanted.number <= std::ssize(names)) return wanted.number - 1;
    throw InputError(fmt::format("{} has {} columns, but {} is {}", file.string(), names.size(),
                                 wanted.key, wanted.number));
  }
  for (const bool any_case : {false, true}) {
    const auto matches = [&](const std::string& name) {
      return any_case ? strcasecmp(name.c_str(), wanted.name.c_str()) == 0 : name == wanted.name;
    };
    const auto count = std::ranges::count_if(names, matches);
    if (count == 1) return std::ranges::find_if(names, matches) - names.begin();
    if (count == 0) continue;
    throw InputError(fmt::format("{} has {} columns called \"{}\"; give {} as a number, from 1",
                                 file.string(), count, wanted.name, wanted.key));
  }
  if (std::ranges::count(names, "") == std::ssize(names)) {
    throw InputError(
        fmt::format("{} has no header, and so no column \"{}\"; give {} as a number from 1 to {}",
                    file.string(), wanted.name, wanted.key, names.size()));
  }
  throw InputError(fmt::format("{} has no column \"{}\" for {}; it has {}", file.string(),
                               wanted.name, wanted.key, fmt::join(names, ", ")));
}

bool is_table(const fs::path& file) {
  if (!io::is_data_file(file) && looks_like_text(file)) return true;
  const io::Format& format = io::format_of(file);
  return &format == &io::fits_format || &format == &text_table_format;
}

std::vector<Column> read_table(const fs::path& file, std::span<const ColumnName> wanted) {
  const bool is_fits = io::is_data_file(file) && &io::format_of(file) == &io::fits_format;
  return is_fits ? read_fits_table(file, wanted) : read_text_table(file, wanted);
}

}  // namespace nufft::series
