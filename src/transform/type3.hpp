#pragma once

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
#include "backend/vector_work.hpp"
#include "plan/type3_planner.hpp"
#include "transform/device_points.hpp"

namespace nufft {

/// Type 3 on one device, over that device's memory: `Type3Plan` without the copies. Values are
/// [batch, sources] and results [batch, targets].
template <typename Real>
class Type3 {
 public:
  using Complex = std::complex<Real>;

  /// With `fixed_design` it computes by that design, whose clouds must hold the points.
  Type3(Device& device, Options options, std::optional<Type3Design> fixed_design = std::nullopt);

  /// Points and weights may be in host memory too. Throws a CoordinateError.
  void set_points(const Points& sources, const Points& targets);
  void set_weights(std::span<const Real> weights);
  void execute(const Complex* values, Complex* results, std::int64_t batch);
  /// From the targets to the sources: the adjoint of `execute` without weights.
  void execute_adjoint(const Complex* results, Complex* values, std::int64_t batch);

  /// These throw an InputError before `set_points` has succeeded.
  [[nodiscard]] const Type3Design& design() const;
  [[nodiscard]] PlanInfo info() const;
  [[nodiscard]] std::int64_t source_count() const { return source_count_; }
  [[nodiscard]] std::int64_t target_count() const { return target_count_; }

 private:
  /// All that gridding holds.
  struct Stages {
    explicit Stages(Device& device);

    std::unique_ptr<Spreader<Real>> spreader;
    std::unique_ptr<Spectrum<Real>> spectrum;
    std::unique_ptr<Spreader<Real>> interpolator;
    Buffer<Complex> source_phases;  ///< Empty where the targets are centred on the origin.
    Buffer<Complex> target_factors;
    Buffer<Complex> shifted_values;
    Buffer<Complex> scaled_results;  ///< Only the adjoint allocates it.
    Buffer<Complex> coefficients;    ///< The first grid, dense.
    Buffer<Complex> grids;
    Buffer<std::byte> scratch;
    std::int64_t prepared_batch = 0;
  };

  void make_stages(const Type3Design& design, const Points& sources, const Points& targets);
  void prepare(std::int64_t batch);
  void run_pass(const Complex* values, Complex* results, std::int64_t vectors);
  void run_adjoint_pass(const Complex* results, Complex* values, std::int64_t vectors);
  void apply(bool is_adjoint, const Complex* input, Complex* output, std::int64_t batch);
  [[nodiscard]] GridLayout layout_of(const GridPlan& plan) const;

  Device* device_;
  Options options_;
  std::optional<Type3Design> fixed_design_;
  std::optional<Type3Design> design_;
  VectorWork work_;
  int dimensions_ = 0;
  std::int64_t source_count_ = 0;
  std::int64_t target_count_ = 0;
  /// Kept only for the direct sum.
  DevicePoints sources_;
  DevicePoints targets_;
  Buffer<Real> weights_;
  std::optional<Stages> stages_;
};

/// The direct sum of a type 3, still without its arrays and counts.
template <typename Input, typename Output>
DirectSum<Input, Output> direct_sum_for(const Options& options, const Points& sources,
                                        const Points& targets) {
  return {.points = sources,
          .maps = source_maps(options, sources.dimensions),
          .targets = targets,
          .sign = options.sign,
          .scale = options.scale};
}

}  // namespace nufft
