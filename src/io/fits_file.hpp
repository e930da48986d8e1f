// FITS files, through cfitsio. In a build without that library, opening one throws an InputError
// that names the package to install.

#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/sizes.hpp"
#include "io/formats.hpp"

namespace nufft::io {

/// Its datasets are images, "/" or "/NAME", and the columns of tables, "/NAME/COLUMN". A unit
/// without a name has its number, from 0.
extern const Format fits_format;
extern const bool built_with_fits;

struct FitsColumn {
  std::string name;
  std::string unit{};
  bool is_text = false;
  std::int64_t repeat = 1;  ///< Numbers in each row.
  int number = 0;           ///< From 1.
};

/// An open file, and one of its header and data units. Every failure is an InputError with the
/// file's name. Calls may come from any thread, but they all share that current unit.
class FitsFile {
 public:
  enum class Mode { read, create };
  enum class Kind { image, table, groups };

  /// The name is taken as it is: cfitsio's filters and URLs do not apply.
  explicit FitsFile(const std::filesystem::path& path, Mode mode = Mode::read);
  FitsFile(const FitsFile&) = delete;
  FitsFile& operator=(const FitsFile&) = delete;
  ~FitsFile();

  [[nodiscard]] int units() const;
  /// From 0. It refuses a unit that the file ends within.
  void go_to(int unit);
  /// To the first of this name, in any case. False if there is none.
  bool go_to(std::string_view name);
  [[nodiscard]] Kind kind() const;
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const;
  [[nodiscard]] std::optional<double> number(const std::string& key) const;

  /// Of an image, in C order.
  [[nodiscard]] Shape shape() const;
  /// Blanks read as NaN.
  void read_pixels(std::int64_t first, std::span<double> pixels) const;
  /// Whole groups from `first` on, as they are stored: no scale or zero is applied.
  void read_groups(std::int64_t first, std::span<double> parameters, std::span<double> data) const;

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::vector<FitsColumn> columns() const;
  [[nodiscard]] std::optional<FitsColumn> column(std::string_view name) const;
  /// [rows, repeat]. Nulls read as NaN.
  [[nodiscard]] std::vector<double> numbers(const FitsColumn& column) const;
  /// Of a column of text, or of numbers. Integers keep all of their digits.
  [[nodiscard]] std::vector<std::string> texts(const FitsColumn& column) const;

  // These append a unit, which becomes the current one, or write to it.
  void add_image(const Shape& shape, bool is_double);
  void write_pixels(std::int64_t first, std::span<const double> pixels);
  void add_table(const std::string& name, const std::vector<FitsColumn>& columns,
                 const std::vector<std::vector<double>>& numbers);
  /// A table of one column, with a byte in each row.
  void add_bytes(const std::string& name, std::string bytes);
  void set(const std::string& key, const std::string& value, const char* comment = "");
  void set(const std::string& key, double value, const char* comment = "");
  /// Reports a failure to write, which the destructor cannot.
  void close();

 private:
  template <typename Call>
  void call(const Call& work) const;

  std::filesystem::path path_;
  Mode mode_;
  void* file_ = nullptr;
};

}  // namespace nufft::io
