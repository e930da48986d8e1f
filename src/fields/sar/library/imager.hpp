#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/vector_work.hpp"
#include "fields/sar/library/problem.hpp"
#include "fields/sar/library/range_compressor.hpp"

namespace nufft::sar {

template <typename Real>
class Factoriser;

/// The numbers before they reach the pixels, laid out alike for every backend.
struct Stages {
  std::vector<std::complex<double>> weighted;  ///< The same bits, unless the band varies.
  std::vector<std::complex<double>> profiles, coefficients;
  double bound = 0;  ///< On the relative l2 difference of those two between backends.
};

/// Backprojects any part of an aperture onto any part of a scene, and projects the other way, over
/// one device's memory. The window is fitted once, here.
template <typename Real>
class Imager {
 public:
  using Complex = std::complex<Real>;

  /// The problem must outlive it.
  Imager(Device& device, const Problem& problem, const Design& design, const Footprint& footprint);
  ~Imager();

  // These copy what they need, and take only parts of what was surveyed.

  void set_pixels(const ScenePart& part);
  void set_pulses(std::span<const Pulse> pulses);
  /// [pulses, tones], where the band varies.
  void set_frequencies(std::span<const double> frequencies) { frequencies_.upload(frequencies); }
  /// In place of `set_pixels`, for a design that sums every term.
  void set_points(std::span<const ExactPoint> points);

  // These take `count` of the pulses, from `first` on, whose samples are `values`.

  /// Adds them to the image. Returns how many it took by the factorised method.
  std::int64_t add(std::int64_t first, std::int64_t count, const Complex* values, Complex* image);
  /// The adjoint of that, which overwrites the values.
  void project(std::int64_t first, std::int64_t count, const Complex* image, Complex* values);
  /// See `Backprojector::position_gradient`.
  std::vector<double> position_gradient(std::int64_t first, std::int64_t count,
                                        const Complex* values, const Complex* weights);

  /// For a design that sums every term: the `chosen` samples of the projection of all pulses.
  void project_directly(const Complex* image, const std::int64_t* chosen, std::int64_t count,
                        Complex* values);
  /// For the first block of the pulses.
  Stages probe(const Complex* values);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] std::int64_t pixel_count() const { return pixels_.count; }
  [[nodiscard]] std::int64_t tone_count() const { return problem_->band.size(); }

 private:
  [[nodiscard]] PulseBlock pulses(std::int64_t first, std::int64_t count) const;
  [[nodiscard]] PhaseHistory<Real> history(const PulseBlock& block, const Complex* values);
  RangeCompressor<Real>& compressor();
  Profiles<Real> fill_table(const PulseBlock& block, const Complex* values);
  void add_directly(std::int64_t first, std::int64_t end, const Complex* values, Complex* image);
  void set_dwell(std::span<const Dwell> dwell);

  Device* device_;
  const Problem* problem_;
  Design design_;
  std::int64_t block_;
  std::unique_ptr<BackprojectionKernels<Real>> kernels_;
  VectorWork work_;
  Buffer<Tone> tones_;  ///< Only where every term is summed.
  Buffer<Pulse> pulses_;
  Buffer<double> frequencies_, coordinates_, magnitude_;
  Buffer<Dwell> dwell_;
  Dwell any_dwell_, common_dwell_;  ///< The pulses that some pixel sums, and that all do.
  Buffer<ExactPoint> points_;
  Pixels pixels_;

  std::optional<RangeCompressor<Real>> compressor_;
  CellFit<Real> fit_;
  Buffer<Slot<Real>> slots_;
  RangeTable<Real> table_;
  std::unique_ptr<Factoriser<Real>> factoriser_;
  std::vector<Pulse> host_pulses_;
};

}  // namespace nufft::sar
