#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "backend/buffer.hpp"
#include "backend/spectrum.hpp"
#include "backend/vector_work.hpp"
#include "transform/transform.hpp"

namespace nufft {

/// The grid of twice the modes, on which a convolution over them does not wrap round.
GridPlan embedding_plan(const Options& options);

/// Type 1 after type 2, weights between, as what it is: a convolution with the point spread
/// function psf[m] = scale^2 sum_j w_j exp(sign i m.x_j).
template <typename Real>
class ToeplitzOperator {
 public:
  using Complex = std::complex<Real>;

  /// From a transform with its points and weights, and those points in the device's memory.
  ToeplitzOperator(Device& device, Transform<Real>& transform, const Points& points,
                   std::int64_t vectors_per_pass);

  /// So that `apply` allocates nothing.
  void prepare(std::int64_t batch);
  /// Both are [sets, batch, modes...], and may be the same array.
  void apply(const Complex* input, Complex* output, std::int64_t batch);

 private:
  void add_block(Transform<Real>& transform, const Points& points, unsigned negative_axes,
                 Complex* phases, Complex* block);
  /// Calls work(first, count) once the grids hold the FFTs of those vectors.
  template <typename Work>
  void for_each_pass(const Complex* input, std::int64_t vectors, Work work);

  GridPlan plan_;
  GridLayout layout_;
  std::int64_t sets_;
  std::int64_t vectors_per_pass_;
  std::int64_t prepared_batch_ = 0;
  VectorWork<Real> work_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  Buffer<Real> kernels_;  ///< [sets], each in the layout of a grid: the FFT of the psf.
  Buffer<Complex> grids_;
  Buffer<std::byte> scratch_;
};

}  // namespace nufft
