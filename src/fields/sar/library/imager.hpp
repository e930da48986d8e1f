#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/buffer.hpp"
#include "fields/sar/library/band.hpp"
#include "fields/sar/library/design.hpp"
#include "fields/sar/library/kernels.hpp"
#include "fields/sar/library/range_compressor.hpp"
#include "fields/sar/library/survey.hpp"

namespace nufft::sar {

/// A surveyed backprojection.
struct Problem {
  Survey survey;
  Band band;
  BackprojectionOptions options;
};

/// How an Imager uses its device's memory.
struct Footprint {
  std::int64_t block = 1;  ///< Pulses compressed at a time.
  double bytes = 0;        ///< More than is available only when the least block does not fit.
};

/// For parts with at most this many pulses and pixels.
Footprint choose_footprint(const Problem& problem, const Design& design, const Hardware& hardware,
                           std::int64_t pulses, std::int64_t pixels, double available_bytes,
                           std::int64_t least_block = 1);

/// The numbers before projection, laid out alike for every backend.
struct Stages {
  std::vector<std::complex<double>> weighted;  ///< The same bits on every backend.
  std::vector<std::complex<double>> profiles, coefficients;
  double bound = 0;  ///< On the relative l2 difference of those two between backends.
};

/// Backprojects any part of an aperture onto any part of a scene, over one device's memory. The
/// window is fitted once, here.
template <typename Real>
class Imager {
 public:
  using Complex = std::complex<Real>;

  Imager(Device& device, const Problem& problem, const Design& design, std::int64_t block);

  /// Both copy what they need, and take only parts of what was surveyed.
  void set_pixels(const ScenePart& part);
  void set_pulses(std::span<const Pulse> pulses);
  /// In place of `set_pixels`, for a design that sums every term.
  void set_points(std::span<const ExactPoint> points);

  /// Adds `count` of the pulses, from `first` on, whose samples are `values`.
  void add(std::int64_t first, std::int64_t count, const Complex* values, Complex* image);

  /// For the first block of the pulses.
  Stages probe(const Complex* values);

 private:
  [[nodiscard]] PhaseHistory<Real> history(std::int64_t first, std::int64_t count,
                                           const Complex* values) const;
  Profiles<Real> fill_table(const PhaseHistory<Real>& history);

  Device* device_;
  std::unique_ptr<BackprojectionKernels<Real>> kernels_;
  int sign_;
  std::int64_t block_;
  double nufft_tolerance_;
  Buffer<Tone> tones_;
  Buffer<Pulse> pulses_;
  Buffer<double> coordinates_;
  Buffer<ExactPoint> points_;
  Pixels pixels_;

  std::optional<RangeCompressor<Real>> compressor_;
  CellFit<Real> fit_;
  Buffer<Complex> weighted_;
  Buffer<Slot<Real>> slots_;
  RangeTable<Real> table_;
};

}  // namespace nufft::sar
