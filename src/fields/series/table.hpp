// Columns of a table: of text, or in a FITS file.

#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/formats.hpp"

namespace nufft::series {

/// A column that a config names.
struct ColumnName {
  std::string key;  ///< Such as "input.times", for messages.
  std::string name{};
  std::int64_t number = 0;  ///< From 1; 0 where the name counts.
  bool is_label = false;    ///< It is wanted as text.
};

struct Column {
  std::string name;               ///< Empty in a table without a header.
  std::vector<double> numbers{};  ///< NaN for an entry that is empty.
  std::vector<std::string> labels{};
  bool is_text = false;
};

/// Whether the file is a table: FITS, or in none of the formats for arrays.
bool is_table(const std::filesystem::path& file);
/// The columns that are wanted, in that order. With none, it gives all for a look at their
/// numbers, and marks those that hold other text. Throws an InputError that names the cause.
std::vector<Column> read_table(const std::filesystem::path& file,
                               std::span<const ColumnName> wanted);

// For the readers:

extern const io::Format text_table_format;
std::vector<Column> read_text_table(const std::filesystem::path& file,
                                    std::span<const ColumnName> wanted);
/// The place of a column among the names: in its own case, or else in any.
std::size_t find_column(const std::filesystem::path& file, std::span<const std::string> names,
                        const ColumnName& wanted);

}  // namespace nufft::series
