#include "fields/mri/library/coil_maps.hpp"

#include <fmt/format.h>

#include "fields/mri/library/coil_steps.hpp"

namespace nufft::mri {
namespace {

/// Pixels whose eigenvalue is lower hold no signal that the calibration could see.
constexpr double least_eigenvalue = 0.8;

}  // namespace

template <typename Real>
MapInterpolator<Real>::MapInterpolator(Device& device, const CoarseMaps& maps, const Shape& modes,
                                       ModeOrder order)
    : work_(device),
      grid_(maps.grid),
      modes_(modes),
      order_(order),
      cells_(checked_product(grid_, "the coil maps")),
      pixels_(checked_product(modes_, "the modes")),
      coarse_(device, std::vector<Complex>(maps.numbers.begin(), maps.numbers.end())),
      between_{Buffer<Complex>(device), Buffer<Complex>(device)},
      gains_(device, pixels_) {
  const Buffer<Complex> image(device, pixels_);
  device.zero(gains_.data(), gains_.bytes());
  for (std::int64_t coil = 0; coil < maps.coils; ++coil) {
    interpolate(coil, image.data());
    work_.apply(1, pixels_, AddSquares<Real>{image.data(), gains_.data()});
  }
  interpolate(maps.coils, image.data());
  work_.apply(1, pixels_,
              ChooseGains<Real>{static_cast<Real>(least_eigenvalue), image.data(), gains_.data()});
  device.wait();
}

/// The last axis goes first, while the array is small: along the others, whole lines are combined.
template <typename Real>
void MapInterpolator<Real>::interpolate(std::int64_t plane, Complex* image) {
  const Complex* input = coarse_.data() + plane * cells_;
  std::int64_t outer = cells_;
  std::int64_t inner = 1;
  for (auto axis = std::ssize(modes_) - 1; axis >= 0; --axis) {
    outer /= grid_[axis];
    Complex* output = image;
    if (axis > 0) {
      between_[axis - 1].resize(outer * modes_[axis] * inner);
      output = between_[axis - 1].data();
    }
    const CubicAxis<Real> cubic{grid_[axis], modes_[axis], order_};
    if (inner == 1) {
      work_.apply(outer, modes_[axis], InterpolateAlongLines<Real>{cubic, input, output});
    } else {
      work_.apply(outer * modes_[axis], inner,
                  InterpolateBetweenLines<Real>{cubic, inner, input, output});
    }
    inner *= modes_[axis];
    input = output;
  }
}

template <typename Real>
void MapInterpolator<Real>::write(std::int64_t first_coil, std::int64_t count, Complex* maps) {
  for (std::int64_t coil = 0; coil < count; ++coil) {
    interpolate(first_coil + coil, maps + coil * pixels_);
    work_.apply(1, pixels_, ApplyGains<Real>{gains_.data(), maps + coil * pixels_});
  }
}

template <typename Real>
double MapInterpolator<Real>::images_held(const Shape& grid, const Shape& modes,
                                          std::int64_t coils) {
  double images = 1.5;
  double share = 1;
  for (std::size_t axis = 0; axis < modes.size(); ++axis) {
    share *= static_cast<double>(grid[axis]) / static_cast<double>(modes[axis]);
    images += axis + 1 < modes.size() ? share : share * static_cast<double>(coils + 1);
  }
  return images;
}

template <typename Real>
MapStore<Real>::MapStore(Device& device, std::span<const Complex> maps, std::int64_t pixels)
    : device_(&device),
      sets_{.coils = std::ssize(maps) / pixels},
      pixels_(pixels),
      held_(device, maps),
      set_of_image_(device) {
  all_ = held_.data();
}

template <typename Real>
MapStore<Real>::MapStore(Device& device, MapSets<Real> sets, const Options& options, bool holds_all)
    : device_(&device),
      sets_(std::move(sets)),
      pixels_(checked_product(options.modes, "the modes")),
      set_count_(sets_.whole ? std::ssize(*sets_.whole) / (coils() * pixels_)
                             : std::ssize(sets_.coarse)),
      held_(device),
      set_of_image_(device) {
  if (!sets_.set_of_image.empty()) set_of_image_.upload(sets_.set_of_image);
  for (const auto& coarse : sets_.coarse) {
    interpolators_.emplace_back(device, *coarse, options.modes, options.mode_order);
    interpolator_bytes_ += static_cast<double>(pixels_ * sizeof(Complex)) *
                           MapInterpolator<Real>::images_held(coarse->grid, options.modes, coils());
  }
  if (sets_.whole && !device.is_gpu()) {
    all_ = sets_.whole->data();
  } else if (holds_all) {
    fill(0, coils());
    all_ = held_.data();
    interpolators_.clear();
  }
}

template <typename Real>
void MapStore<Real>::fill(std::int64_t first_coil, std::int64_t count) {
  held_.resize(checked_product({set_count_, count, pixels_}, "the coil maps"));
  for (std::int64_t set = 0; set < set_count_; ++set) {
    Complex* place = held_.data() + set * count * pixels_;
    if (!sets_.whole) {
      interpolators_[set].write(first_coil, count, place);
      continue;
    }
    device_->copy(place, sets_.whole->data() + (set * coils() + first_coil) * pixels_,
                  count * pixels_ * sizeof(Complex));
  }
  device_->wait();
}

template <typename Real>
MapStore<Real>::View MapStore<Real>::view(std::int64_t first_coil, std::int64_t count) {
  if (all_ != nullptr)
    return {all_ + first_coil * pixels_, coils() * pixels_, set_of_image_.data()};
  fill(first_coil, count);
  return {held_.data(), count * pixels_, set_of_image_.data()};
}

template <typename Real>
void MapStore<Real>::require_images(std::int64_t count) const {
  if (sets_.set_of_image.empty() || count <= std::ssize(sets_.set_of_image)) return;
  throw InputError(
      fmt::format("there are {} images, but coil maps for {}", count, sets_.set_of_image.size()));
}

template <typename Real>
double MapStore<Real>::bytes_needed(std::int64_t count) const {
  const std::int64_t maps =
      all_ != nullptr ? held_.bytes() : set_count_ * count * pixels_ * sizeof(Complex);
  return static_cast<double>(maps + set_of_image_.bytes()) + interpolator_bytes_;
}

template class MapInterpolator<float>;
template class MapInterpolator<double>;
template class MapStore<float>;
template class MapStore<double>;

}  // namespace nufft::mri
