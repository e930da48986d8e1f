#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/vector_work.hpp"
#include "operator/operator.hpp"

namespace nufft::mri {

/// Coil maps are smooth, so estimated ones are kept on a coarse grid over the field of view. Index
/// i of an axis of G lies (i - G/2) / G of it from the centre.
struct CoarseMaps {
  Shape grid{};
  std::int64_t coils = 0;
  /// [coils + 1, grid...]. The last holds ESPIRiT's eigenvalue, which is near 1 within the object.
  std::vector<std::complex<float>> numbers{};
};

/// Gives coarse maps at the modes, by cubic interpolation. There they have a root sum of squares of
/// 1 within the object, and are 0 outside it.
template <typename Real>
class MapInterpolator {
 public:
  using Complex = std::complex<Real>;

  MapInterpolator(Device& device, const CoarseMaps& maps, const Shape& modes, ModeOrder order);
  /// Writes [count, modes...] to the device's memory.
  void write(std::int64_t first_coil, std::int64_t count, Complex* maps);

  /// Goes on with as many or more linear combinations of the maps, and normalises them as before.
  void replace_maps(std::span<const std::complex<float>> numbers) {
    coarse_.upload(std::vector<Complex>(numbers.begin(), numbers.end()));
  }

  /// An upper estimate of what one holds on its device, in images of the modes.
  static double images_held(const Shape& grid, const Shape& modes, std::int64_t coils);

 private:
  void interpolate(std::int64_t plane, Complex* image);

  VectorWork work_;
  Shape grid_, modes_;
  ModeOrder order_;
  std::int64_t cells_, pixels_;
  Buffer<Complex> coarse_;
  Buffer<Complex> between_[2];  ///< After the first axis, and after the second.
  Buffer<Real> gains_;
};

/// The maps of a batch of images, of which one of the first two members is given.
template <typename Real>
struct MapSets {
  /// [sets, coils, modes...], in host memory.
  std::shared_ptr<const std::vector<std::complex<Real>>> whole{};
  std::vector<std::shared_ptr<const CoarseMaps>> coarse{};
  std::int64_t coils = 0;
  Indices set_of_image{};  ///< Empty where all images have the first.
};

/// Hands out some coils' maps at a time, in a device's memory.
template <typename Real>
class MapStore {
 public:
  using Complex = std::complex<Real>;

  /// One set [coils, modes...], in host or device memory, which is copied.
  MapStore(Device& device, std::span<const Complex> maps, std::int64_t pixels);
  /// Unless it `holds_all`, each request copies maps from the host, or interpolates them.
  MapStore(Device& device, MapSets<Real> sets, const Options& options, bool holds_all);

  /// The map of coil c for image i starts at numbers + set_of_image[i] set_pitch + c pixels.
  struct View {
    const Complex* numbers;
    std::int64_t set_pitch;
    const std::int64_t* set_of_image;  ///< Null for 0.
  };
  /// It lasts until the next call.
  View view(std::int64_t first_coil, std::int64_t count);

  [[nodiscard]] std::int64_t coils() const { return sets_.coils; }
  [[nodiscard]] std::int64_t set_of(std::int64_t image) const {
    return sets_.set_of_image.empty() ? 0 : sets_.set_of_image[image];
  }
  /// Throws an InputError unless it has maps for this many images.
  void require_images(std::int64_t count) const;
  /// On the device, where `count` coils are asked for at a time.
  [[nodiscard]] double bytes_needed(std::int64_t count) const;

 private:
  void fill(std::int64_t first_coil, std::int64_t count);

  Device* device_;
  MapSets<Real> sets_;
  std::int64_t pixels_;
  std::int64_t set_count_ = 1;
  const Complex* all_ = nullptr;  ///< Where the device can reach all the maps.
  double interpolator_bytes_ = 0;
  Buffer<Complex> held_;
  Buffer<std::int64_t> set_of_image_;
  std::vector<MapInterpolator<Real>> interpolators_;
};

}  // namespace nufft::mri
