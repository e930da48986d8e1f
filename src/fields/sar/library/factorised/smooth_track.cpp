#include "fields/sar/library/factorised/smooth_track.hpp"

#include <algorithm>

namespace nufft::sar {

std::optional<SmoothTrack> SmoothTrack::fit(std::span<const AntennaPair> antennas) {
  if (std::ssize(antennas) <= max_degree + 1) return {};
  SmoothTrack track;
  track.origin_ = antennas.front();
  std::vector<AntennaPair> offsets;
  for (const AntennaPair& pair : antennas) {
    offsets.push_back({pair[0] - track.origin_[0], pair[1] - track.origin_[1]});
  }
  const AntennaPair chord = offsets.back();
  const auto along = [&](const AntennaPair& pair) {
    return dot(pair[0], chord[0], dot(pair[1], chord[1]));
  };
  if (!(along(chord) > 0)) return {};
  for (const AntennaPair& pair : offsets)
    track.places_.push_back(2 * along(pair) / along(chord) - 1);
  if (!std::ranges::is_sorted(track.places_)) return {};
  track.add_terms(std::move(offsets));
  return track;
}

void SmoothTrack::add_terms(std::vector<AntennaPair> residuals) {
  std::vector<double> values(places_.size(), 1), before(places_.size(), 0);
  for (double last_norm = 1; std::ssize(terms_) <= max_degree;) {
    Term term;
    double norm = 0;
    for (std::size_t pulse = 0; pulse < places_.size(); ++pulse) {
      norm += values[pulse] * values[pulse];
      term.middle += places_[pulse] * values[pulse] * values[pulse];
      for (const int antenna : {0, 1}) {
        term.coefficient[antenna] =
            term.coefficient[antenna] + residuals[pulse][antenna] * values[pulse];
      }
    }
    if (!(norm > 1e-9 * last_norm)) return;  // There are too few different places.
    term.coefficient = {term.coefficient[0] * (1 / norm), term.coefficient[1] * (1 / norm)};
    term.middle /= norm;
    term.ratio = norm / last_norm;
    last_norm = norm;
    for (std::size_t pulse = 0; pulse < places_.size(); ++pulse) {
      for (const int antenna : {0, 1}) {
        Vector3& residual = residuals[pulse][antenna];
        residual = residual - term.coefficient[antenna] * values[pulse];
        term.residual = std::max(term.residual, residual.x * residual.x + residual.y * residual.y +
                                                    residual.z * residual.z);
      }
      before[pulse] = (places_[pulse] - term.middle) * values[pulse] - term.ratio * before[pulse];
    }
    values.swap(before);
    term.residual = std::sqrt(term.residual);
    terms_.push_back(term);
  }
}

std::optional<int> SmoothTrack::degree_within(double metres) const {
  for (int degree = 1; degree < std::ssize(terms_); ++degree) {
    if (terms_[degree].residual <= metres) return degree;
  }
  return {};
}

AntennaPair SmoothTrack::at(double place, int degree) const {
  AntennaPair sum{};
  double value = 1, before = 0;
  for (const Term& term : std::span(terms_).first(degree + 1)) {
    sum = {sum[0] + term.coefficient[0] * value, sum[1] + term.coefficient[1] * value};
    before = (place - term.middle) * value - term.ratio * before;
    std::swap(value, before);
  }
  return {origin_[0] + sum[0], origin_[1] + sum[1]};
}

}  // namespace nufft::sar
