// The light curves of a job, read whole from tables or datasets, less the rows that hold nothing.

#pragma once

#include <set>

#include "config/input_file.hpp"
#include "core/sizes.hpp"
#include "fields/series/table.hpp"
#include "nufft/series.hpp"

namespace nufft::series {

/// What a key names: a column if `input.file` is a table, and else a dataset.
struct Source {
  ColumnName column;
  std::optional<DatasetName> dataset{};
};

struct CatalogueKeys {
  static CatalogueKeys read(Config& config);

  Source times, values;
  std::optional<Source> errors{}, id{};
  std::optional<DatasetName> offsets{};
  std::vector<double> missing{};
};

struct Catalogue {
  std::vector<double> times{}, values{}, errors{};
  std::vector<std::int64_t> offsets{0};
  Shape shape{};                     ///< Of the curves; empty for a single one.
  std::vector<std::string> names{};  ///< Of each curve, where it has an id or a file of its own.
  std::string value_name{};
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> notes{}, warnings{};

  [[nodiscard]] LightCurves curves() const { return {times, values, errors, offsets}; }
};

/// Each of several files brings curves of its own.
Catalogue read_catalogue(const CatalogueKeys& keys, std::span<const InputFile> files);

/// The usual marks of missing rows, such as -99.99 or 1e30, that lie far from a column's other
/// numbers.
std::set<double> find_markers(std::span<const double> column);

}  // namespace nufft::series
