#pragma once

#include "fields/fourier/point_task.hpp"
#include "plan/planner.hpp"

namespace nufft::fourier {

/// Type 2 over open inputs, or in the direction `adjoint` type 1.
class TransformTask : public PointTask {
 public:
  TransformTask(io::Inputs inputs, Options options, Direction direction, bool is_double,
                bool estimates_density = false);

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const run::Setting& setting) const override;
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override;

 protected:
  /// Every piece gets the window of the largest.
  [[nodiscard]] Options transform_options(const run::Setting& setting) const;

 private:
  [[nodiscard]] run::Method plan_operator(const run::Setting& setting) const override;
  [[nodiscard]] Design design(const run::Setting& setting) const;
};

}  // namespace nufft::fourier
