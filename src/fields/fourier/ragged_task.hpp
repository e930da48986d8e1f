#pragma once

#include "fields/fourier/point_task.hpp"
#include "operator/ragged_transform.hpp"

namespace nufft::fourier {

/// Throws an InputError unless the array is a list of whole numbers that rise from 0 to `points`.
Indices read_offsets(const io::Array& offsets, std::int64_t points);

/// Type 1 or 2 over point sets of unequal length. Its values are [batch..., points], and its
/// coefficients [sets, batch..., modes...]. All of that is one item and one piece.
class RaggedTask : public PointTask {
 public:
  RaggedTask(io::Inputs inputs, const io::Array& offsets, Options options, Direction direction,
             bool is_double);

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const run::Piece& piece, const run::Geometry* previous) const override;
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const run::Setting& setting) const override;
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override;
  [[nodiscard]] double expected_energy(const run::Piece& /*piece*/,
                                       const run::Geometry& /*geometry*/,
                                       ConstVectors /*host_values*/) const override {
    return 0;
  }

 private:
  [[nodiscard]] run::Method plan_operator(const run::Setting& setting) const override;
  [[nodiscard]] Options ragged_options(const run::Setting& setting) const;
  [[nodiscard]] RaggedDesign design(const run::Setting& setting) const;

  Indices offsets_;
  std::int64_t batch_ = 1;
};

}  // namespace nufft::fourier
