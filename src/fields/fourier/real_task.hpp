#pragma once

#include "fields/fourier/transform_task.hpp"
#include "operator/real_transform.hpp"

namespace nufft::fourier {

/// `transform.real`; nothing where both ends are complex.
std::optional<RealEnd> read_real_end(Config& config);

/// Type 1 or 2 with one real end. Type 2's values have the `coefficient_shape`.
class RealTask : public TransformTask {
 public:
  RealTask(io::Inputs inputs, Options options, RealEnd end, Direction direction, bool is_double,
           bool estimates_density = false);

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const run::Setting& setting) const override;
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override;

 private:
  [[nodiscard]] run::Method plan_operator(const run::Setting& setting) const override;
  [[nodiscard]] RealDesign real_design(const run::Setting& setting) const;

  RealEnd end_;
};

}  // namespace nufft::fourier
