// The samples near the centre of k-space, from which coil maps and gradient delays are estimated.

#pragma once

#include <array>
#include <functional>
#include <span>

#include "backend/device.hpp"
#include "fields/mri/library/dense.hpp"
#include "nufft/points.hpp"
#include "operator/operator.hpp"

namespace nufft::mri {

/// A place in k-space, in cycles per field of view; 0 past the last axis.
using Frequency = std::array<double, max_dimensions>;

/// Of each point of one set, in host memory, folded into the period around 0.
class Frequencies {
 public:
  Frequencies(const Points& points, std::int64_t set, const Options& options);
  [[nodiscard]] std::int64_t size() const { return points_.count; }
  Frequency operator[](std::int64_t point) const;

 private:
  Points points_;
  std::int64_t first_;
  Shape modes_;
  std::array<CoordinateMap, max_dimensions> maps_;
};

/// The samples that an image of `modes`, a coarse copy of the whole field of view, can describe.
struct Centre {
  /// An axis gets `most_modes`, or fewer where the image has fewer.
  Centre(const Options& options, std::int64_t coil_count, std::int64_t most_modes);

  [[nodiscard]] bool holds(const Frequency& frequency) const;
  [[nodiscard]] std::int64_t size() const { return std::ssize(frequencies); }
  /// Of a transform between the samples and that image. It takes `frequencies` as its points.
  [[nodiscard]] Options transform_options(double tolerance) const;
  [[nodiscard]] Points points() const;
  /// The number of the nearest Cartesian point.
  [[nodiscard]] std::int64_t cell_of(const Frequency& frequency) const;
  /// One over the number of samples in the same cell.
  [[nodiscard]] std::vector<float> weights() const;

  /// Keeps the `count` principal components of the coils, or fewer where the others each have under
  /// `least_share` of the first's energy. Returns the matrix that leads back to the coils, and
  /// leaves [components, samples] in `components`, with a largest magnitude of about 1.
  Matrix<double> compress(std::int64_t count, double least_share,
                          std::vector<std::complex<float>>& components) const;

  Shape modes;
  int sign;
  std::int64_t coils;
  Compute compute;
  std::vector<Frequency> frequencies;
  std::vector<std::complex<float>> values;  ///< [samples, coils]
};

/// One image's samples, wherever they are stored. Each function reads a run of them into host
/// memory.
struct SampleSource {
  std::int64_t count = 0;
  std::function<void(std::int64_t first, std::int64_t count, double* coordinates)> read_points;
  /// [coils, count]
  std::function<void(std::int64_t first, std::int64_t count, std::complex<float>* values)>
      read_values;
  /// Optional. A sample of weight 0 is left out.
  std::function<void(std::int64_t first, std::int64_t count, double* weights)> read_weights;
};

/// Adds the samples that the centre holds. Where they crowd, it takes an even selection.
void gather(Centre& centre, std::span<const SampleSource> sources, const Options& options);
/// An upper estimate of the samples that this takes.
std::int64_t most_gathered(const Centre& centre);

/// Fits an image of `centre.modes` to each row of `values` [rows, samples], in the sense of least
/// squares with these weights, and gives its type 2 at the `targets`: [rows, targets].
std::vector<std::complex<float>> resample(Device& device, const Centre& centre,
                                          std::span<const std::complex<float>> values,
                                          std::span<const float> weights,
                                          std::span<const Frequency> targets);

}  // namespace nufft::mri
