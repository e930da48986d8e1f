#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "fields/sar/library/slant_range.hpp"

namespace nufft::sar {

/// The transmitter and the receiver.
using AntennaPair = std::array<Vector3, 2>;

/// Least-squares polynomials of every degree up to `max_degree` through the antennas of a run of
/// pulses. Their variable is the place along the chord from the first pulse (-1) to the last (+1),
/// so pulses may be unevenly spaced, or missing.
class SmoothTrack {
 public:
  static constexpr int max_degree = 7;

  /// Nothing where the antennas stand still or turn back.
  static std::optional<SmoothTrack> fit(std::span<const AntennaPair> antennas);

  [[nodiscard]] const std::vector<double>& places() const { return places_; }
  /// The lowest degree that passes this close to every antenna.
  [[nodiscard]] std::optional<int> degree_within(double metres) const;
  [[nodiscard]] AntennaPair at(double place, int degree) const;

 private:
  /// The polynomials are orthogonal over the places: P' = (t - middle) P - ratio P_before.
  struct Term {
    AntennaPair coefficient{};
    double middle = 0, ratio = 0;
    double residual = 0;  ///< The most metres by which the terms up to this one miss.
  };

  void add_terms(std::vector<AntennaPair> residuals);

  std::vector<double> places_;
  AntennaPair origin_{};
  std::vector<Term> terms_;
};

}  // namespace nufft::sar
