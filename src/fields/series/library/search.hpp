#pragma once

#include <optional>

#include "backend/vector_work.hpp"
#include "fields/series/library/curves.hpp"
#include "transform/transform.hpp"

namespace nufft::series {

/// How curves of up to some length are transformed.
struct SearchDesign {
  Options options;  ///< Its one axis of modes is a block of frequencies.
  GridPlan grid;
  double sum_error = 0;     ///< The most by which any of the three sums is off.
  std::int64_t blocks = 0;  ///< In one pass.
  std::int64_t curves = 0;  ///< In one pass.
  double bytes = 0;         ///< An upper estimate of what a search holds on its device.
};

/// Throws an InputError for options out of range.
void validate(const PeriodogramOptions& options, bool is_double);
/// Whether single precision keeps the tolerance without fitting many frequencies anew.
inline bool single_suffices(double tolerance) { return tolerance >= 5e-6; }
SearchDesign design_search(const PeriodogramOptions& options, bool is_double, std::int64_t points,
                           const Hardware& hardware);

/// Computes periodograms on one device, a group of curves at a time; steps.hpp says how.
template <typename Real>
class Search {
 public:
  /// With the backend `direct`, every frequency is fitted from the points themselves.
  Search(Device& device, const PeriodogramOptions& options) : device_(device), options_(options) {}

  /// Writes [curves, frequencies] to `result`, in the device's memory and `stride` apart, unless
  /// that is null. Returns [curves, peaks]. The curves must be valid.
  std::vector<Peak> run(const LightCurves& curves, Real* result, std::int64_t stride,
                        std::int64_t peaks);

 private:
  /// Successive curves that go through together.
  struct Group {
    std::int64_t first = 0;
    std::int64_t count = 0;
    std::int64_t points = 0;  ///< Of the longest.
  };

  [[nodiscard]] bool is_direct() const { return options_.compute.backend == Backend::direct; }
  Group next_group(const LightCurves& curves, std::int64_t first);
  void upload(const LightCurves& curves, const Group& group);
  void transform(const Group& group);
  void add_peaks(const LightCurves& curves, const Group& group, std::int64_t peaks,
                 std::vector<Peak>& all);

  Device& device_;
  PeriodogramOptions options_;
  VectorWork work_{device_};
  SearchDesign design_;
  std::int64_t designed_points_ = 0;
  std::int64_t pitch_ = 0;
  std::optional<Transform<Real>> singles_, doubles_;

  std::vector<Epoch> host_epochs_;
  Buffer<Epoch> epochs_{device_};
  Buffer<std::int64_t> lengths_{device_};
  Buffer<double> coordinates_{device_};
  Buffer<std::complex<Real>> values_{device_}, sums_{device_};
  Buffer<Real> power_{device_};
  Buffer<FoundPeak> found_{device_};
};

}  // namespace nufft::series
