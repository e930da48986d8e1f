#pragma once

#include <memory>

#include "backend/spectrum.hpp"
#include "backend/vector_work.hpp"
#include "operator/transform.hpp"
#include "operator/wrapper.hpp"

namespace nufft {

/// The grid of twice the modes, on which a convolution over them does not wrap round.
GridPlan embedding_plan(const Options& options);

/// How many vectors go through that grid at a time, and the memory of a ToeplitzOperator beside its
/// transform's.
Design design_toeplitz(const Options& options, const Workload& workload, const Hardware& hardware,
                       double available_bytes);

/// A transform with a faster normal operator. Type 1 after type 2, weights between, is a
/// convolution with the point spread function psf[m] = scale^2 sum_j w_j exp(sign i m.x_j), and is
/// applied here by two FFTs and no gridding.
template <typename Real>
class ToeplitzOperator : public OperatorWrapper {
 public:
  /// The transform must outlive it, and keep its points, which are in the device's memory, and its
  /// weights. The kernel is built when the normal operator is first prepared or applied.
  ToeplitzOperator(TransformOperator<Real>& transform, const Design& design);

  void normal(ConstVectors input, Vectors output, std::int64_t count) override;
  void prepare(Direction direction, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] double normal_error() const override;

 private:
  using Complex = std::complex<Real>;

  [[nodiscard]] Operator& wrapped() const override { return *transform_; }
  void prepare_passes(std::int64_t count);
  void build_kernels();
  void add_block(unsigned negative_axes, Complex* phases, Complex* block);
  /// Calls work(first, count) once the grids hold the FFTs of those vectors.
  template <typename Work>
  void for_each_pass(const Complex* input, std::int64_t vectors, Work work);

  TransformOperator<Real>* transform_;
  Design design_;
  GridPlan plan_;
  GridLayout layout_;
  std::int64_t sets_;
  bool has_kernels_ = false;
  std::int64_t prepared_count_ = 0;
  VectorWork work_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  Buffer<Real> kernels_;  ///< [sets], each in the layout of a grid: the FFT of the psf.
  Buffer<Complex> grids_;
  Buffer<std::byte> fft_scratch_;
};

}  // namespace nufft
