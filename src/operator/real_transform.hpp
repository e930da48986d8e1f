// Types 1 and 2 with one real end, through a complex transform that has half as many modes on the
// last axis. The fine grid, its FFT and its memory are halved, and the gridder stays as it is.
//
// Real values need only the modes from 0 to N/2. Multiplying each value by exp(i s x) moves that
// range by s, which centres it on 0.
//
// Real modes go in pairs: the lower half of the last axis as real parts, and the upper half as
// imaginary parts. The real part of a sum is half of itself plus half of its conjugate, and the
// conjugate is a sum over the points -x. That doubles the points, so it is done only where the FFT
// outweighs the gridding. Elsewhere the whole complex transform is taken.

#pragma once

#include "backend/vector_work.hpp"
#include "nufft/real.hpp"
#include "operator/real_steps.hpp"
#include "operator/transform.hpp"

namespace nufft {

struct RealDesign {
  RealEnd end = RealEnd::values;
  bool mirrors_points = false;
  Options options{};        ///< Of the complex transform.
  Design design{};          ///< Likewise.
  double memory_bytes = 0;  ///< With that of the steps around it.
};

/// Throws as `choose_design` does.
RealDesign choose_real_design(const Options& options, RealEnd end, const Workload& workload,
                              const Hardware& hardware, double available_bytes);

/// Of one vector of coefficients.
Shape coefficient_shape(Shape modes, RealEnd end);

/// As an Operator it holds the real end as complex numbers, and ignores their imaginary parts. It
/// is then linear only over the reals. For half a spectrum the forward map counts each mirror too,
/// so it is the adjoint of the other only under an inner product that does the same.
template <typename Real>
class RealTransform : public Operator {
 public:
  using Complex = std::complex<Real>;

  RealTransform(Device& device, Options options, const RealDesign& design);

  /// As for a TransformOperator.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);

  /// `count` vectors, over all sets, in the device's memory.
  void type1(RealArray<const Real> values, Complex* half_spectrum, std::int64_t count);
  void type2(const Complex* half_spectrum, RealArray<Real> values, std::int64_t count);
  void type1(const Complex* values, RealArray<Real> coefficients, std::int64_t count);
  void type2(RealArray<const Real> coefficients, Complex* values, std::int64_t count);

  [[nodiscard]] const RealDesign& design() const { return design_; }
  [[nodiscard]] std::int64_t sets() const { return points_.sets; }
  [[nodiscard]] std::int64_t rows() const override { return points_.count; }
  [[nodiscard]] std::int64_t columns() const override;
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;
  void find_shifts(const Points& points, std::initializer_list<std::int64_t> modes);
  [[nodiscard]] PointShifts<Real> shifts(std::int64_t vectors_per_set) const {
    return {shifts_.data(), points_.count, vectors_per_set};
  }
  [[nodiscard]] std::int64_t lines(std::int64_t count) const {
    return count * inner_.columns() / axis_.inner_modes;
  }
  void make_room(std::int64_t count);

  Options options_;
  RealDesign design_;
  LastAxis axis_;
  TransformOperator<Real> inner_;
  VectorWork work_;
  Points points_;
  std::span<const Real> weights_;
  Buffer<Complex> shifts_, inner_values_, inner_coefficients_;
};

}  // namespace nufft
