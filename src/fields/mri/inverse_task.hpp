#pragma once

#include "check/self_test.hpp"
#include "fields/fourier/point_task.hpp"
#include "fields/mri/library/inverse_design.hpp"

namespace nufft::mri {

run::TaskKind inverse_task();

/// The inverse in each dimension and precision, with and without Toeplitz embedding.
void self_test(const check::CheckCase& check_case);

/// The inverse over open inputs. An item is one image, and its terms are all its coils' values.
class InverseTask : public fourier::PointTask {
 public:
  InverseTask(io::Inputs inputs, Options options, const SolverOptions& solver, bool is_double,
              bool estimates_density = false);

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const run::Setting& setting) const override;
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override;

 private:
  [[nodiscard]] run::Method plan_operator(const run::Setting& setting) const override;
  [[nodiscard]] InverseDesign design(const run::Setting& setting) const;
};

}  // namespace nufft::mri
