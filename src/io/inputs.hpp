#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/layout.hpp"
#include "io/records.hpp"

namespace nufft::io {

/// The datasets of one transform, as the config names them.
struct InputRequest {
  Datasets points{};  ///< Empty where `values` are records, which supply them.
  Datasets values{};
  std::optional<DatasetPath> weights{};
  Datasets targets{};
  Datasets coil_maps{};
  Shape modes{};                  ///< Empty for type 3, where the shapes tell the dimensions.
  bool values_are_modes = false;  ///< For type 2.
  Layout layout{};
  /// See `RecordRequest` for both.
  std::vector<double> periods{};
  bool with_calibration = false;
};

/// The same in one layout, whatever the files' was. Arrays that were not asked for are null.
struct Inputs {
  /// [sets, M, d], real. With several sets, set s owns the s-th run of items / sets items.
  ArrayPointer points{};
  ArrayPointer values{};     ///< [items, M], or [items, product of modes]
  ArrayPointer weights{};    ///< [sets, M], real
  ArrayPointer targets{};    ///< [1, L, d], real
  ArrayPointer coil_maps{};  ///< [sets of maps times C, product of modes]
  Shape batch_shape{};       ///< Its product is `items`.
  Shape point_shape{};       ///< Its product is M. Type 2's result is [batch..., point_shape...].
  Shape target_shape{};      ///< Its product is L.
  /// The axes of the coil maps before C, which is the last of `batch_shape` or else 1.
  Shape map_sets{};
  std::shared_ptr<const RecordDetails> details{};  ///< Where the values are records.

  [[nodiscard]] std::int64_t sets() const { return points->shape()[0]; }
  [[nodiscard]] std::int64_t point_count() const { return points->shape()[1]; }
  [[nodiscard]] int dimensions() const { return static_cast<int>(points->shape()[2]); }
  [[nodiscard]] std::int64_t items() const { return values->shape()[0]; }
  /// Those of all the arrays, each once.
  [[nodiscard]] std::vector<std::string> notes() const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
};

/// Opens the datasets and matches their axes; reads only what describes them. Throws an
/// InputError that names the cause and, where one can settle it, the key.
Inputs resolve_inputs(const InputRequest& request);

/// One data set from a request per file, joined along the points. Targets, coil maps and type 2's
/// values are the first request's.
Inputs resolve_joined_inputs(std::span<const InputRequest> requests);

}  // namespace nufft::io
