#pragma once

// What the tasks over points share: their keys, and reading pieces of their arrays.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/inputs.hpp"
#include "job/task.hpp"
#include "nufft/options.hpp"
#include "nufft/plan.hpp"
#include "nufft/points.hpp"
#include "plan/cost_model.hpp"

namespace nufft::job {

/// `input.coordinate_axis`, `batch_axes`, `complex_axis` and `transpose`.
struct AxisKeys {
  static AxisKeys read(Config& config);
  [[nodiscard]] io::Layout layout(const InputFile& file) const;

  io::Layout axes{};
  std::vector<DatasetName> transpose{};
};

/// The datasets that [input] names.
struct PointKeys {
  /// Reads `points`, `values`, `points_per_item` and the AxisKeys. The rest is the task's to fill.
  static PointKeys read(Config& config);
  /// `modes` is empty for type 3.
  [[nodiscard]] io::Inputs open(std::span<const InputFile> files, const Shape& modes,
                                bool values_are_modes = false) const;

  std::vector<DatasetName> points{}, values{}, targets{}, coil_maps{};
  std::optional<DatasetName> weights{};
  AxisKeys axes{};
};

/// `transform.sign`, which is +1 or -1.
int read_sign(Config& config, int fallback);

/// The keys of [transform] that go with `modes`, checked. `Options::sign` is type 1's, so the
/// opposite of the key where `sign_is_of_type2`.
Options read_transform_options(Config& config, const Accuracy& accuracy, bool sign_is_of_type2);

/// Those of type 3, which has no modes.
Options read_type3_options(Config& config, const Accuracy& accuracy);

/// The layout of a task from the points' values to `options.modes` that cannot be cut within an
/// item.
Layout point_layout(const io::Inputs& inputs, const Options& options, bool is_double);
/// The sets of points that these items use.
Range sets_of(const Layout& layout, const Range& items);
/// Of a piece with this many items, and points per set.
Workload workload_of(const Layout& layout, std::int64_t items, std::int64_t points);

/// The working precision of a transform with these options over these values.
bool needs_double(const Accuracy& accuracy, const Options& options, const io::Array& values);

/// `options` with the backend and memory of a setting.
Options options_for(Options options, const Setting& setting);
Method method_for(const PlanInfo& info, const Shape& modes);

/// Some of the points of an array [sets, M, d], with their weights, in host memory.
class PointGeometry : public Geometry {
 public:
  /// Weights are [sets, M] or null, and are read in the working precision.
  PointGeometry(const io::Array& points, const io::Array* weights, Range sets, Range range,
                bool is_double);
  static double bytes_per_point(const io::Array& points, const io::Array* weights, bool is_double);

  [[nodiscard]] const Points& points() const { return points_; }
  /// Empty where there are none.
  template <typename Real>
  [[nodiscard]] std::span<const Real> weights() const {
    return {reinterpret_cast<const Real*>(weights_.get()), weight_bytes_ / sizeof(Real)};
  }
  [[nodiscard]] bool same_numbers(const PointGeometry& other) const;
  /// Calls `use`, and gives its CoordinateError or WeightError the array's name and the place in
  /// it.
  void naming_errors(const std::function<void()>& use) const;

 private:
  std::string name_, weights_name_;
  Range sets_, range_;
  std::size_t coordinate_bytes_ = 0, weight_bytes_ = 0;
  std::unique_ptr<std::byte[]> coordinates_, weights_;
  Points points_;
};

Gridding gridding_over(const PointGeometry& geometry, const GridPlan& plan, Gridding::Input input);

}  // namespace nufft::job
