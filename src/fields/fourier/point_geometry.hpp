#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "io/array.hpp"
#include "operator/precision.hpp"
#include "run/task.hpp"

namespace nufft::fourier {

/// Some of the points of an array [sets, M, d], with their weights, in host memory.
class PointGeometry : public run::Geometry {
 public:
  /// Weights are [sets, M] or null, and are read in the working precision.
  PointGeometry(const io::Array& points, const io::Array* weights, run::Range sets,
                run::Range range, bool is_double);

  static double bytes_per_point(const io::Array& points, bool has_weights, bool is_double);

  [[nodiscard]] run::Range sets() const { return sets_; }
  [[nodiscard]] const Points& points() const { return points_; }
  /// Empty where there are none.
  template <typename Real>
  [[nodiscard]] std::span<const Real> weights() const {
    return {reinterpret_cast<const Real*>(weights_.get()), weight_bytes_ / sizeof(Real)};
  }
  /// Of point `index`, which counts on through the sets; 1 where there are none.
  [[nodiscard]] double weight(std::int64_t index) const;
  void set_weights(std::span<const double> weights);

  [[nodiscard]] bool same_numbers(const Geometry& other) const override;
  /// Calls `use`, and gives its CoordinateError or WeightError the array's name and the place in
  /// it.
  void naming_errors(const std::function<void()>& use) const;
  /// Sets the points and the weights of an operator that `make_in_precision` made.
  template <template <typename> class Kind>
  void give_to(Operator& target) const {
    visit_as<Kind>(target, [&]<typename Real>(Kind<Real>& transform) {
      naming_errors([&] { transform.set_points(points_); });
      transform.set_weights(weights<Real>());
    });
  }

 private:
  std::byte* allocate_weights();
  void replace_left_out_points();

  std::string name_, weights_name_;
  run::Range sets_, range_;
  bool is_double_;
  std::size_t coordinate_bytes_ = 0, weight_bytes_ = 0;
  std::unique_ptr<std::byte[]> coordinates_, weights_;
  Points points_;
};

}  // namespace nufft::fourier
