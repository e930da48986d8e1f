#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace nufft {

/// Seeded random numbers (SplitMix64). Unlike the standard distributions, they are the same on
/// every machine.
class Noise {
 public:
  explicit Noise(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }
  /// From 0 to `count` - 1.
  std::int64_t index(std::int64_t count) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(count));
  }
  /// From -1 to 1.
  double real() { return static_cast<double>(bits() >> 11) * 0x1p-52 - 1; }
  std::complex<double> complex() { return {real(), real()}; }

 private:
  std::uint64_t state_;
};

template <typename Real>
std::vector<std::complex<Real>> white_noise(std::int64_t count, std::uint64_t seed = 1) {
  Noise noise(seed);
  std::vector<std::complex<Real>> values(count);
  for (auto& value : values) value = std::complex<Real>(noise.complex());
  return values;
}

}  // namespace nufft
