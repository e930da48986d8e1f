#pragma once

#include <memory>
#include <span>

#include "backend/vector_work.hpp"
#include "fields/radio/library/exact.hpp"
#include "fields/radio/library/image_steps.hpp"
#include "fields/radio/library/plane_gridder.hpp"

namespace nufft::radio {

/// Wide-field imaging and prediction on one device, by a `Design`, with one plane in memory at a
/// time. Values are [rows, channels] and images [ny, nx], both in the device's memory.
template <typename Real>
class Imager {
 public:
  using Complex = std::complex<Real>;

  Imager(Device& device, const Design& design);

  /// The samples must lie within the reach that the design was planned for. The weights may be in
  /// the device's memory, where it is gridding. All arrays must last until the next call.
  void set_samples(const WeightedCoverage<Real>& samples);

  /// `scale` times the sum over samples of weight Re[value exp(-2 pi i (u l + v m + w (n - 1)))].
  /// Null values stand for ones, which give the point spread function.
  void form_image(const Complex* values, Pixels<Real> image, double scale = 1);
  /// The sum over pixels of image exp(+2 pi i (u l + v m + w (n - 1))).
  void predict(Pixels<const Real> image, Complex* values);

  [[nodiscard]] double predicted_error() const { return design_.grid.predicted_error; }
  /// In the device's memory; null for ones.
  [[nodiscard]] const Real* weights() const { return device_weights_; }

 private:
  [[nodiscard]] Quadrant quadrant() const { return {design_.sky, design_.planes.middle_depth}; }
  [[nodiscard]] Correction correction(double scale) const;
  [[nodiscard]] double w_of(int plane) const { return (plane + 0.5) * design_.planes.spacing; }

  Device& device_;
  Design design_;
  WeightedCoverage<Real> samples_;
  VectorWork work_{device_};
  std::unique_ptr<PlaneGridder<Real>> gridder_;
  Buffer<double> row_factors_{device_};
  Buffer<double> column_factors_{device_};
  Buffer<Real> corrections_{device_};  ///< Empty until the first prediction.

  Buffer<double> uvw_{device_};
  Buffer<std::int32_t> windows_{device_};
  Buffer<DoubleDouble> scales_{device_};
  Buffer<Real> weights_{device_};
  const Real* device_weights_ = nullptr;
};

}  // namespace nufft::radio
