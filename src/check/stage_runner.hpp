#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "backend/buffer.hpp"
#include "backend/spectrum.hpp"
#include "backend/spreader.hpp"
#include "transform/device_points.hpp"

namespace nufft::check {

/// Makes a backend's kernels. A test replaces these to plant a fault.
template <typename Real>
struct Factories {
  std::function<std::unique_ptr<Spreader<Real>>(Device&, const GridPlan&, const Windows<Real>&)>
      spreader = make_spreader<Real>;
  std::function<std::unique_ptr<Spectrum<Real>>(Device&, const GridPlan&,
                                                const Deconvolution<Real>&)>
      spectrum = make_spectrum<Real>;
};

/// One of the two backends that are compared.
struct CheckedBackend {
  Device* device = nullptr;
  std::tuple<Factories<float>, Factories<double>> factories{};
};

/// The stages of one plan on one backend, one at a time, between dense arrays on the host.
/// "Spectra" are the cells of the modes alone, in the order of the coefficients.
template <typename Real>
class StageRunner {
 public:
  using Array = std::vector<std::complex<Real>>;

  /// Without `factors` there is no FFT.
  StageRunner(const CheckedBackend& backend, const GridPlan& plan, const Windows<Real>& windows,
              const Deconvolution<Real>* factors);

  /// From host memory.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);
  [[nodiscard]] PointProbe<Real> probe(std::int64_t points) const {
    return spreader_->probe(points);
  }

  Array spread(const Array& values);
  Array analyse(const Array& grid);
  Array crop(const Array& spectrum);
  Array pad(const Array& coefficients);
  Array synthesise(const Array& spectrum);
  Array interpolate(const Array& grid);

 private:
  /// Calls visit(index in the dense array, place in the layout) for the cells, or the modes'.
  template <typename Visit>
  void for_each_cell(bool modes_only, Visit visit) const;
  void write_grid(const Array& dense, bool modes_only);
  [[nodiscard]] Array read_grid(bool modes_only) const;

  Device* device_;
  GridPlan plan_;
  GridLayout layout_;
  std::int64_t point_count_ = 0;
  std::unique_ptr<Spreader<Real>> spreader_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  Buffer<std::complex<Real>> grid_;
  Buffer<std::complex<Real>> vector_;  ///< Values or coefficients.
  Buffer<std::byte> scratch_;
};

}  // namespace nufft::check
