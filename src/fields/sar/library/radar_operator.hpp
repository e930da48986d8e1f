#pragma once

#include <optional>

#include "fields/sar/library/imager.hpp"
#include "operator/operator.hpp"

namespace nufft::sar {

/// From an image to the phase history [pulses, frequencies] that it would give. Its adjoint is
/// backprojection.
template <typename Real>
class RadarOperator : public Operator {
 public:
  /// The problem must outlive it. It allocates nothing until it is prepared or applied.
  RadarOperator(Device& device, const Problem& problem, const Design& design,
                const Footprint& footprint);

  /// Parts of what was surveyed. Their arrays, in host memory, must last until they are replaced.
  void set_pixels(const ScenePart& part);
  void set_pulses(std::span<const Pulse> pulses, std::span<const double> frequencies = {});

  [[nodiscard]] std::int64_t rows() const override {
    return std::ssize(pulses_) * problem_->band.size();
  }
  [[nodiscard]] std::int64_t columns() const override { return pixels_.count; }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  void prepare(Direction direction, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] double normal_error() const override;
  [[nodiscard]] std::vector<StageSample> stages(Direction direction, ConstVectors input) override;

 private:
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;

  const Problem* problem_;
  Design design_;
  Footprint footprint_;
  ScenePart pixels_;
  std::span<const Pulse> pulses_;
  std::span<const double> frequencies_;  ///< [pulses, tones], where the band varies.
  std::optional<Imager<Real>> imager_;
  bool imager_has_pixels_ = false;
  bool imager_has_pulses_ = false;
};

}  // namespace nufft::sar
