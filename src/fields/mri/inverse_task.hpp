#pragma once

#include "fields/mri/calibration.hpp"
#include "fields/mri/off_resonance_task.hpp"
#include "nufft/penalty.hpp"

namespace nufft::mri {

run::TaskKind inverse_task();

/// All that an inverse has beside its inputs and its transform.
struct InverseModel {
  SolverOptions solver{};
  PenaltyOptions penalty{};
  Shape crop{};               ///< The part of the image that is kept; empty for all.
  Preparation preparation{};  ///< What the inputs have had.
  Sharing map_sharing{};
  std::shared_ptr<const Calibration> calibration{};  ///< Where the coil maps are estimated.
  std::optional<FieldMaps> field_maps{};
};

/// The inverse over open inputs. An item is one image, and its terms are all its coils' values.
class InverseTask : public fourier::PointTask {
 public:
  InverseTask(io::Inputs inputs, Options options, InverseModel model, bool is_double,
              bool estimates_density = false);

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const run::Piece& piece, const run::Geometry* previous) const override;
  void complete_geometry(Device& device, const run::Piece& piece, run::Geometry& geometry,
                         run::Outcome& outcome) const override;
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const run::Setting& setting) const override;
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override;
  [[nodiscard]] std::unique_ptr<run::Procedure> make_procedure(Device& device) const override;
  [[nodiscard]] double expected_energy(const run::Piece& /*piece*/,
                                       const run::Geometry& /*geometry*/,
                                       ConstVectors /*host_values*/) const override {
    return 0;
  }
  void add_datasets(const std::filesystem::path& file) const override;
  void convert(const run::Conversion& conversion) const override;

 private:
  [[nodiscard]] bool has_maps() const { return inputs_.coil_maps || model_.calibration; }
  [[nodiscard]] bool is_proximal() const { return model_.penalty.penalty != Penalty::tikhonov; }
  void group_coils();
  void describe_solver();
  void describe_crop();
  [[nodiscard]] run::Method plan_operator(const run::Setting& setting) const override;
  [[nodiscard]] EncodingSize size(const run::Setting& setting) const;
  [[nodiscard]] InverseDesign design(const run::Setting& setting) const;
  template <typename Real>
  [[nodiscard]] MapSets<Real> read_maps(const Sharing::Use& use) const;

  InverseModel model_;
};

}  // namespace nufft::mri
