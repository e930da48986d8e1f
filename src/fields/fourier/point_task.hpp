#pragma once

#include <optional>

#include "config/transform_keys.hpp"
#include "fields/fourier/density.hpp"
#include "fields/fourier/point_geometry.hpp"
#include "io/inputs.hpp"
#include "nufft/plan.hpp"
#include "plan/cost_model.hpp"

namespace nufft::fourier {

/// The working precision of types 1 and 2 with these options, over these values.
bool needs_double(const Accuracy& accuracy, const Options& options, const io::Array& values);

run::Method method_for(const PlanInfo& plan, const Shape& modes);

/// What the tasks over points share: reading their values, points and weights, and estimating
/// weights. As it stands its `info` is that of a task from values at the points to `options.modes`
/// that cannot be cut within an item; a derived class changes that.
class PointTask : public run::Task {
 public:
  [[nodiscard]] const run::TaskInfo& info() const override { return info_; }
  /// Adds what the geometry and any estimate of the weights take to `plan_operator`.
  [[nodiscard]] run::Method plan(const run::Setting& setting) const final;

  /// Gives a PointGeometry.
  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const run::Piece& piece, const run::Geometry* previous) const override;
  /// A value of weight 0 may hold anything.
  void read_values(const run::Piece& piece, Vectors values) const override;

  void complete_geometry(Device& device, const run::Piece& piece, run::Geometry& geometry,
                         run::Outcome& outcome) const override;
  [[nodiscard]] std::vector<StageSample> stages(Device& device) const override;
  [[nodiscard]] std::vector<std::string> describe_geometry() const override;
  [[nodiscard]] double expected_energy(const run::Piece& piece, const run::Geometry& geometry,
                                       ConstVectors host_values) const override;

 protected:
  PointTask(io::Inputs inputs, Options options, bool is_double, bool estimates_density);

  [[nodiscard]] virtual run::Method plan_operator(const run::Setting& setting) const = 0;
  /// The task's options, with the backend and the batch of a setting, and the memory that it leaves
  /// for the operator.
  [[nodiscard]] Options options(const run::Setting& setting) const;
  /// Of the setting's largest piece.
  [[nodiscard]] Workload workload(const run::Setting& setting) const;
  /// The sets of points that these items use.
  [[nodiscard]] run::Range sets_of(const run::Range& items) const;
  [[nodiscard]] run::Range points_of(const run::Piece& piece) const;

  io::Inputs inputs_;
  Options options_;
  run::TaskInfo info_;
  std::int64_t rows_per_item_ = 1;  ///< Of `inputs_.values`, as with one for each coil.

 private:
  void clear_left_out_values(const io::Block& block, Vectors values) const;

  std::optional<DensityWeights> density_;
};

}  // namespace nufft::fourier
