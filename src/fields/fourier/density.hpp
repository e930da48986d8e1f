#pragma once

#include <mutex>
#include <vector>

#include "fields/fourier/point_geometry.hpp"
#include "nufft/options.hpp"

namespace nufft::fourier {

/// The density weights of points [sets, M, d]. Each set's are estimated once, on the device that
/// first needs them, and are kept on the host. Several threads may use it at once.
class DensityWeights {
 public:
  DensityWeights(io::ArrayPointer points, Options options, bool is_double);

  /// [sets, range]
  [[nodiscard]] std::vector<double> of(Device& device, run::Range sets, run::Range range) const;
  /// One set's, anew.
  [[nodiscard]] std::vector<double> estimate(Device& device, std::int64_t set) const;

  [[nodiscard]] double device_bytes(const Hardware& hardware) const;
  [[nodiscard]] double host_bytes() const;

 private:
  struct Set {
    std::mutex mutex;
    std::vector<double> weights;
  };

  io::ArrayPointer points_;
  Options options_;
  bool is_double_;
  mutable std::vector<Set> sets_;
};

}  // namespace nufft::fourier
