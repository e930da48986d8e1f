#pragma once

// The HDF5 file of a result. The result's dataset is contiguous and has its place from the start,
// so that pieces go straight into the file: no write of numbers takes HDF5's lock or changes its
// structures, which a kill could leave broken.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/array.hpp"
#include "io/posix_file.hpp"
#include "run/output/identity.hpp"
#include "run/task.hpp"

namespace nufft::run {

/// What an output's name gains for the folder that holds it while it is unfinished.
inline constexpr std::string_view partial_extension = ".nufft-partial";

/// What a preview's name gains while it is being written.
inline constexpr std::string_view new_extension = ".nufft-new";

struct ResultDescription {
  Identity identity{};
  std::string dataset{};
  Shape shape{};
  std::vector<ResultAxis> axes{};
  io::Element element{};
  std::string backend{};
  double tolerance = 0;
  bool root_sum_of_squares = false;  ///< Over the last batch axis.
  int ranks = 1;
  Method method{};

  [[nodiscard]] double bytes() const;
};

/// Writes all but the numbers, and gives the offset at which those belong.
std::int64_t create_result_file(const std::filesystem::path& path,
                                const ResultDescription& description);
void set_ranks(const std::filesystem::path& path, const std::string& dataset, int ranks);
/// Adds a dataset from a file of doubles.
void add_extra_dataset(const std::filesystem::path& path, const ExtraDataset& extra,
                       const io::File& numbers);

/// Nothing unless the file is a result of this program, in this format or by default in HDF5.
std::optional<Identity> read_identity(const std::filesystem::path& path,
                                      const ResultFormat* format = nullptr);

/// A PNG picture of the result in `path`, marked as this program's.
std::string make_preview(const std::filesystem::path& path, const std::string& dataset,
                         const Task& task);

}  // namespace nufft::run
