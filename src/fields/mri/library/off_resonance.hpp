#pragma once

#include <memory>

#include "backend/vector_work.hpp"
#include "fields/mri/library/segmentation.hpp"
#include "operator/transform.hpp"

namespace nufft::mri {

/// The shares of the tolerance that go to the segments and to the transform of each.
inline constexpr double segments_share = 0.3;
inline constexpr double transform_share = 0.5;

/// In host memory.
struct OffResonance {
  std::shared_ptr<const Segmentation> segmentation;  ///< Its intervals hold all these numbers.
  /// [maps, modes...] in Hz. Each map serves an equal run of the vectors.
  std::vector<double> field_maps;
  /// In seconds: [sets, points]; or those of one set, or of one readout, which then repeat.
  std::vector<double> times;
};

/// Type 2 with the phase that each pixel gathers by the time of each sample:
///
///     values[j] = sum_k image[k] exp(-2 pi i field_map[k] times[j]) exp(-sign i k.x_j).
///
/// It takes one transform for each segment.
template <typename Real>
class OffResonanceOperator : public Operator {
 public:
  /// The transform must outlive it, and keep its points, which are in the device's memory, and its
  /// weights. Throws an InputError where the times do not go with the points.
  OffResonanceOperator(TransformOperator<Real>& transform,
                       std::shared_ptr<const OffResonance> off_resonance);

  [[nodiscard]] std::int64_t rows() const override { return transform_->rows(); }
  [[nodiscard]] std::int64_t columns() const override { return transform_->columns(); }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] double normal_error() const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  using Complex = std::complex<Real>;

  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;
  void begin(std::int64_t count);
  void apply_to_images(std::int64_t segment, bool is_adjoint, const Complex* input, Complex* output,
                       std::int64_t count);
  void apply_to_values(std::int64_t segment, bool is_adjoint, const Complex* input, Complex* output,
                       std::int64_t count);

  TransformOperator<Real>* transform_;
  std::shared_ptr<const OffResonance> given_;
  std::int64_t segments_, maps_, time_sets_;
  VectorWork work_;
  Buffer<Complex> pixel_factors_;  ///< [segments, maps, modes...]
  Buffer<Complex> time_factors_;   ///< [segments, times]
  Buffer<Complex> images_, values_;
};

}  // namespace nufft::mri
