#pragma once

#include "fields/fourier/point_task.hpp"
#include "fields/mri/field_maps.hpp"

namespace nufft::mri {

/// The variant of type2, or in the direction `adjoint` of type1, that `input.field_map` selects.
run::TaskKind off_resonance_task(Direction direction);

/// A piece's points, with its field maps and times if it has any.
class ScanGeometry : public fourier::PointGeometry {
 public:
  explicit ScanGeometry(fourier::PointGeometry points) : PointGeometry(std::move(points)) {}

  [[nodiscard]] bool same_numbers(const Geometry& /*other*/) const override { return false; }
  /// Gives the points, the weights and the off-resonance to an Encoding that had `previous`.
  void give_to(Operator& target, const run::Geometry* previous) const;

  std::shared_ptr<const OffResonance> off_resonance;
};

/// The working precision, where the transform has only its share of the tolerance.
bool needs_double(const Accuracy& accuracy, Options options, const io::Array& values,
                  bool has_field_map);

class OffResonanceTask : public fourier::PointTask {
 public:
  OffResonanceTask(io::Inputs inputs, Options options, FieldMaps field_maps, Direction direction,
                   bool is_double, bool estimates_density = false);

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const run::Piece& piece, const run::Geometry* previous) const override;
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const run::Setting& setting) const override;
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override;

 private:
  [[nodiscard]] run::Method plan_operator(const run::Setting& setting) const override;
  [[nodiscard]] EncodingSize size(const run::Setting& setting) const;
  [[nodiscard]] InverseDesign design(const run::Setting& setting) const;

  FieldMaps field_maps_;
};

}  // namespace nufft::mri
