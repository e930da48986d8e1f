#include "io/fits_file.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "nufft/errors.hpp"

#if NUFFT_CFITSIO
#include <fitsio.h>
/// Makes one call into cfitsio, which takes the file first and a status last.
#define NUFFT_FITS(function, ...)                                               \
  call([&](int* status) {                                                       \
    function(static_cast<fitsfile*>(file_), __VA_ARGS__ __VA_OPT__(, ) status); \
  })
#endif

namespace nufft::io {

const bool built_with_fits = NUFFT_CFITSIO;

std::optional<FitsColumn> FitsFile::column(std::string_view name) const {
  for (FitsColumn& one : columns()) {
    if (strcasecmp(one.name.c_str(), std::string(name).c_str()) == 0) return std::move(one);
  }
  return std::nullopt;
}

bool FitsFile::go_to(std::string_view name) {
  for (int unit = 0, count = units(); unit < count; ++unit) {
    go_to(unit);
    if (strcasecmp(text("EXTNAME").value_or("").c_str(), std::string(name).c_str()) == 0)
      return true;
  }
  return false;
}

#if NUFFT_CFITSIO

namespace {

/// cfitsio need not be built for threads.
std::recursive_mutex library_mutex;

std::string trimmed(std::string text) { return text.erase(text.find_last_not_of(' ') + 1); }

}  // namespace

template <typename Call>
void FitsFile::call(const Call& work) const {
  const std::scoped_lock lock(library_mutex);
  int status = 0;
  work(&status);
  if (status == 0) return;
  char cause[FLEN_STATUS];
  fits_get_errstatus(status, cause);
  fits_clear_errmsg();
  if (mode_ == Mode::create)
    throw ResourceError(fmt::format("cannot write {}: {}", path_.string(), cause));
  throw InputError(fmt::format(
      "{} is {} FITS file: {}", path_.string(),
      status == END_OF_FILE || status == READ_ERROR ? "a truncated" : "a damaged", cause));
}

FitsFile::FitsFile(const std::filesystem::path& path, Mode mode) : path_(path), mode_(mode) {
  const std::string name = std::filesystem::absolute(path).string();
  call([&](int* status) {
    fitsfile* file = nullptr;
    if (mode == Mode::create) fits_create_diskfile(&file, name.c_str(), status);
    if (mode == Mode::read) fits_open_diskfile(&file, name.c_str(), READONLY, status);
    file_ = file;
  });
}

FitsFile::~FitsFile() {
  const std::scoped_lock lock(library_mutex);
  int ignored = 0;
  if (file_ != nullptr) fits_close_file(static_cast<fitsfile*>(file_), &ignored);
}

void FitsFile::close() {
  call([&](int* status) {
    fits_close_file(static_cast<fitsfile*>(std::exchange(file_, nullptr)), status);
  });
}

int FitsFile::units() const {
  int count = 0;
  NUFFT_FITS(fits_get_num_hdus, &count);
  return count;
}

void FitsFile::go_to(int unit) {
  NUFFT_FITS(fits_movabs_hdu, unit + 1, nullptr);
  LONGLONG start = 0, data = 0, end = 0;
  NUFFT_FITS(fits_get_hduaddrll, &start, &data, &end);
  // Some writers leave out the padding of the last block.
  constexpr LONGLONG block = 2880;
  const auto size = static_cast<LONGLONG>(std::filesystem::file_size(path_));
  if (end - block < size && data <= size) return;
  throw InputError(fmt::format("{} is truncated: it has {} bytes, but its header promises {}",
                               path_.string(), size, end));
}

FitsFile::Kind FitsFile::kind() const {
  int type = 0;
  NUFFT_FITS(fits_get_hdu_type, &type);
  return type != IMAGE_HDU ? Kind::table : text("GROUPS") == "T" ? Kind::groups : Kind::image;
}

std::optional<std::string> FitsFile::text(const std::string& key) const {
  std::optional<std::string> found;
  call([&](int* status) {
    char value[FLEN_VALUE];
    fits_read_key_str(static_cast<fitsfile*>(file_), key.c_str(), value, nullptr, status);
    if (*status == 0) found = trimmed(value);
    if (*status == KEY_NO_EXIST || *status == VALUE_UNDEFINED) *status = 0;
  });
  return found;
}

std::optional<double> FitsFile::number(const std::string& key) const {
  std::optional<double> found;
  call([&](int* /*status*/) {
    double value = 0;
    int status = 0;
    if (fits_read_key_dbl(static_cast<fitsfile*>(file_), key.c_str(), &value, nullptr, &status) ==
        0)
      found = value;
  });
  return found;
}

Shape FitsFile::shape() const {
  int rank = 0;
  NUFFT_FITS(fits_get_img_dim, &rank);
  std::vector<LONGLONG> sizes(rank);
  if (rank > 0) NUFFT_FITS(fits_get_img_sizell, rank, sizes.data());
  return {sizes.rbegin(), sizes.rend()};
}

void FitsFile::read_pixels(std::int64_t first, std::span<double> pixels) const {
  int any_blank = 0;
  NUFFT_FITS(fits_read_img_dbl, 1, first + 1, std::ssize(pixels), std::nan(""), pixels.data(),
             &any_blank);
}

void FitsFile::read_groups(std::int64_t first, std::span<double> parameters,
                           std::span<double> data) const {
  const std::scoped_lock lock(library_mutex);
  int any_blank = 0;
  NUFFT_FITS(fits_set_bscale, 1, 0);
  NUFFT_FITS(fits_read_grppar_dbl, first + 1, 1, std::ssize(parameters), parameters.data());
  if (!data.empty())
    NUFFT_FITS(fits_read_img_dbl, first + 1, 1, std::ssize(data), 0, data.data(), &any_blank);
}

std::int64_t FitsFile::rows() const {
  LONGLONG count = 0;
  NUFFT_FITS(fits_get_num_rowsll, &count);
  return count;
}

std::vector<FitsColumn> FitsFile::columns() const {
  int count = 0;
  NUFFT_FITS(fits_get_num_cols, &count);
  std::vector<FitsColumn> all;
  for (int index = 1; index <= count; ++index) {
    int type = 0;
    LONGLONG repeat = 0, width = 0;
    NUFFT_FITS(fits_get_coltypell, index, &type, &repeat, &width);
    // Arrays of varying length, and complex numbers, are given no numbers.
    const bool is_plain = type > 0 && type != TCOMPLEX && type != TDBLCOMPLEX;
    all.push_back({text(fmt::format("TTYPE{}", index)).value_or(std::to_string(index)),
                   text(fmt::format("TUNIT{}", index)).value_or(""),
                   type == TSTRING || type == TLOGICAL,
                   type == TSTRING ? 1
                   : is_plain      ? repeat
                                   : 0,
                   index});
  }
  return all;
}

std::vector<double> FitsFile::numbers(const FitsColumn& column) const {
  std::vector<double> all(checked_product({rows(), column.repeat}, column.name));
  int any_null = 0;
  if (!all.empty()) {
    NUFFT_FITS(fits_read_col_dbl, column.number, 1, 1, std::ssize(all), std::nan(""), all.data(),
               &any_null);
  }
  return all;
}

std::vector<std::string> FitsFile::texts(const FitsColumn& column) const {
  int type = 0, any_null = 0, shown = 0;
  LONGLONG repeat = 0, width = 0;
  NUFFT_FITS(fits_get_coltypell, column.number, &type, &repeat, &width);
  std::vector<std::string> all;
  if (type == TLONGLONG && !number(fmt::format("TZERO{}", column.number))) {
    std::vector<LONGLONG> integers(rows() * repeat);
    NUFFT_FITS(fits_read_col_lnglng, column.number, 1, 1, std::ssize(integers), 0, integers.data(),
               &any_null);
    for (const LONGLONG integer : integers) all.push_back(std::to_string(integer));
  } else if (column.is_text || type == TLONGLONG) {
    NUFFT_FITS(fits_get_col_display_width, column.number, &shown);
    std::string buffer(std::max<LONGLONG>({repeat, width, shown, 64}) + 1, '\0');
    char* place = buffer.data();
    char none[] = "";
    for (std::int64_t row = 1, count = rows(); row <= count; ++row) {
      NUFFT_FITS(fits_read_col_str, column.number, row, 1, 1, none, &place, &any_null);
      all.push_back(trimmed(place + std::strspn(place, " ")));
    }
  } else {
    for (const double value : numbers(column)) all.push_back(fmt::format("{}", value));
  }
  return all;
}

void FitsFile::add_image(const Shape& shape, bool is_double) {
  std::vector<LONGLONG> sizes(shape.rbegin(), shape.rend());
  NUFFT_FITS(fits_create_imgll, is_double ? DOUBLE_IMG : FLOAT_IMG, static_cast<int>(sizes.size()),
             sizes.data());
}

void FitsFile::write_pixels(std::int64_t first, std::span<const double> pixels) {
  NUFFT_FITS(fits_write_img_dbl, 1, first + 1, std::ssize(pixels),
             const_cast<double*>(pixels.data()));
}

void FitsFile::add_table(const std::string& name, const std::vector<FitsColumn>& columns,
                         const std::vector<std::vector<double>>& numbers) {
  char form[] = "1D";
  std::vector<char*> names, units, forms(columns.size(), form);
  for (const FitsColumn& one : columns) {
    names.push_back(const_cast<char*>(one.name.c_str()));
    units.push_back(const_cast<char*>(one.unit.c_str()));
  }
  NUFFT_FITS(fits_create_tbl, BINARY_TBL, 0, static_cast<int>(columns.size()), names.data(),
             forms.data(), units.data(), name.c_str());
  for (int index = 0; index < std::ssize(columns); ++index) {
    NUFFT_FITS(fits_write_col_dbl, index + 1, 1, 1, std::ssize(numbers[index]),
               const_cast<double*>(numbers[index].data()));
  }
}

void FitsFile::add_bytes(const std::string& name, std::string bytes) {
  char title[] = "BYTE", form[] = "1B";
  char* titles[] = {title};
  char* forms[] = {form};
  NUFFT_FITS(fits_create_tbl, BINARY_TBL, 0, 1, titles, forms, nullptr, name.c_str());
  NUFFT_FITS(fits_write_col, TBYTE, 1, 1, 1, std::ssize(bytes), bytes.data());
}

void FitsFile::set(const std::string& key, const std::string& value, const char* comment) {
  std::string plain = value;
  std::ranges::replace_if(plain, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  NUFFT_FITS(fits_update_key_str, key.c_str(), plain.c_str(), comment);
}

void FitsFile::set(const std::string& key, double value, const char* comment) {
  NUFFT_FITS(fits_update_key_dbl, key.c_str(), value, -17, comment);
}

#else

FitsFile::FitsFile(const std::filesystem::path& path, Mode mode) : path_(path), mode_(mode) {
  throw InputError(fmt::format("{} is a FITS file, and this nufft was built without {}; {}",
                               path.string(), fits_format.missing_library, fits_format.remedy));
}

// No file can be open, so none of these is ever called.
FitsFile::~FitsFile() = default;
void FitsFile::close() {}
int FitsFile::units() const { return 0; }
void FitsFile::go_to(int) {}
FitsFile::Kind FitsFile::kind() const { return {}; }
std::optional<std::string> FitsFile::text(const std::string&) const { return {}; }
std::optional<double> FitsFile::number(const std::string&) const { return {}; }
Shape FitsFile::shape() const { return {}; }
void FitsFile::read_pixels(std::int64_t, std::span<double>) const {}
void FitsFile::read_groups(std::int64_t, std::span<double>, std::span<double>) const {}
std::int64_t FitsFile::rows() const { return 0; }
std::vector<FitsColumn> FitsFile::columns() const { return {}; }
std::vector<double> FitsFile::numbers(const FitsColumn&) const { return {}; }
std::vector<std::string> FitsFile::texts(const FitsColumn&) const { return {}; }
void FitsFile::add_image(const Shape&, bool) {}
void FitsFile::write_pixels(std::int64_t, std::span<const double>) {}
void FitsFile::add_table(const std::string&, const std::vector<FitsColumn>&,
                         const std::vector<std::vector<double>>&) {}
void FitsFile::add_bytes(const std::string&, std::string) {}
void FitsFile::set(const std::string&, const std::string&, const char*) {}
void FitsFile::set(const std::string&, double, const char*) {}

#endif

}  // namespace nufft::io
