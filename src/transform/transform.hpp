#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "backend/buffer.hpp"
#include "backend/direct_sum.hpp"
#include "backend/spectrum.hpp"
#include "backend/spreader.hpp"
#include "backend/stack.hpp"
#include "nufft/plan.hpp"
#include "plan/planner.hpp"
#include "plan/stack.hpp"
#include "transform/device_points.hpp"

namespace nufft {

/// Types 1 and 2 on one device, over that device's memory: `Plan` without the copies, for the
/// partitions above. Values are [sets, batch, points] and coefficients [sets, batch, modes...].
template <typename Real>
class Transform {
 public:
  using Complex = std::complex<Real>;

  /// Of `options.compute`, only `memory_limit` and the backend `direct` matter here. With
  /// `fixed_grid` it grids by that plan, whatever it would have chosen.
  Transform(Device& device, Options options, std::optional<GridPlan> fixed_grid = std::nullopt);

  /// See `Plan::expect_type`.
  void expect_type(int type);
  /// Gives up `spread` and `interpolate`, before any points are set. Even a fixed grid then loses
  /// its window on an axis where the points lie in a stack, unless bits must repeat.
  void forgo_steps() { forgoes_steps_ = true; }
  /// Points and weights may be in host memory too. Throws a CoordinateError.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);
  void set_workspace(std::span<std::byte> workspace);

  void type1(const Complex* values, Complex* coefficients, std::int64_t batch);
  void type2(const Complex* coefficients, Complex* values, std::int64_t batch);
  /// The grids are dense: [sets, batch, cells...].
  void spread(const Complex* values, Complex* grids, std::int64_t batch);
  void interpolate(const Complex* grids, Complex* values, std::int64_t batch);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Design& design() const { return design_; }
  /// Set where `type1` and `type2` grid the points in partitions, in place of by `design`.
  [[nodiscard]] const std::optional<StackDesign>& stack() const { return stack_; }
  [[nodiscard]] PlanInfo info() const;
  [[nodiscard]] bool has_points() const { return workload_.has_value(); }
  /// Throws an InputError before `set_points` has succeeded.
  [[nodiscard]] const Workload& workload() const;

 private:
  /// The fine grids and scratch of one pass, within the workspace.
  struct Pass {
    std::int64_t first;  ///< Vector of the batch.
    std::int64_t vectors;
    std::int64_t grid_count;
    Complex* grids;
    std::byte* scratch;
  };

  /// The owners of a fixed grid have planned its memory themselves.
  [[nodiscard]] bool is_frugal() const {
    return options_.compute.memory_limit == 0 && !fixed_grid_;
  }
  /// Whether `spread` and `interpolate` may be called.
  [[nodiscard]] bool offers_steps(const Workload& workload) const {
    return workload.type == 0 && !forgoes_steps_;
  }
  void adopt_design(const Workload& workload);
  [[nodiscard]] double available_bytes() const;
  void sort_points(const Points& points);
  void drop_gridding();
  [[nodiscard]] bool sort_along(const StackAxis& axis, const Points& points,
                                const StackRequest& request);
  [[nodiscard]] std::optional<StackAxis> look_for_stack(const Points& points,
                                                        const StackRequest& request);
  [[nodiscard]] bool sort_into_stack(const Points& points, const Workload& workload);
  void require_gridding(const char* call);
  void prepare(std::int64_t batch, bool spreads);
  template <typename Work>
  void for_each_pass(std::int64_t batch, bool spreads, Work work);
  void sum_every_term(bool towards_points, const Complex* input, Complex* output,
                      std::int64_t batch);

  Device* device_;
  Options options_;
  std::optional<GridPlan> fixed_grid_;
  int expected_type_ = 0;
  bool forgoes_steps_ = false;
  std::optional<Workload> workload_;
  std::optional<Workload> designed_for_;
  Design design_;
  GridLayout layout_;
  std::optional<StackDesign> stack_;
  std::optional<StackDesign> unshared_stack_;  ///< Before `share_points`.
  std::optional<Workload> stacked_workload_;   ///< That `stack_` has taken.

  std::unique_ptr<Spreader<Real>> spreader_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  bool spreader_has_points_ = false;
  std::int64_t point_bytes_ = 0;  ///< What those two hold.
  /// For the direct sum; and beside a stack, for `spread` and `interpolate`, which cannot use it.
  DevicePoints direct_points_;
  Buffer<Real> direct_weights_;

  std::int64_t prepared_batch_ = 0;
  bool prepared_to_spread_ = false;
  std::int64_t pass_vectors_ = 0;
  std::int64_t grid_bytes_ = 0;
  std::int64_t workspace_bytes_ = 0;
  Buffer<std::byte> own_workspace_;
  bool needs_own_workspace_ = true;
  std::span<std::byte> external_workspace_;
};

/// The direct sum of a type 1 with these options, still without its arrays and counts. For type 2,
/// set `towards_points` and negate `sign`.
template <typename Input, typename Output>
DirectSum<Input, Output> direct_sum_for(const Options& options, const Points& points) {
  DirectSum<Input, Output> sum{.points = points,
                               .maps = coordinate_maps(options),
                               .mode_order = options.mode_order,
                               .sign = options.sign,
                               .scale = options.scale};
  std::copy(options.modes.begin(), options.modes.end(), sum.modes.begin());
  return sum;
}

}  // namespace nufft
