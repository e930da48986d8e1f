#pragma once

#include <memory>

#include "fields/series/library/search.hpp"

namespace nufft::series {

/// A Search that gives each of a CPU's threads curves of its own, where there are enough and they
/// are short. A short curve's steps are too quick to share, and its arrays stay in one core's
/// cache.
template <typename Real>
class SearchTeam {
 public:
  SearchTeam(Device& device, const PeriodogramOptions& options)
      : hardware_(device.hardware()), options_(options), together_(device, options) {}

  /// As `Search::run`.
  std::vector<Peak> run(const LightCurves& curves, Real* result, std::int64_t stride,
                        std::int64_t peaks);

 private:
  struct Member {
    explicit Member(const PeriodogramOptions& options)
        : device(open_device({.backend = Backend::cpu, .threads = 1})), search(*device, options) {}
    std::unique_ptr<Device> device;
    Search<Real> search;
  };

  Hardware hardware_;
  PeriodogramOptions options_;
  Search<Real> together_;
};

/// An upper estimate of what a SearchTeam holds, for curves of up to this many points.
double team_bytes(const PeriodogramOptions& options, bool is_double, std::int64_t points,
                  const Hardware& hardware);

}  // namespace nufft::series
