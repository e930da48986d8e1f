#include "fields/fourier/point_geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/finite.hpp"
#include "solve/weights.hpp"
#include "transform/device_points.hpp"

namespace nufft::fourier {

PointGeometry::PointGeometry(const io::Array& points, const io::Array* weights, run::Range sets,
                             run::Range range, bool is_double)
    : name_(points.name()), sets_(sets), range_(range), is_double_(is_double) {
  if (weights != nullptr) {
    weights_name_ = weights->name();
    read_finite(*weights, {{sets.first, range.first}, {sets.count, range.count}},
                {.is_double = is_double}, allocate_weights(), {"item", "point"});
  }
  const int dimensions = static_cast<int>(points.shape()[2]);
  const io::Block block{{sets.first, range.first, 0}, {sets.count, range.count, dimensions}};
  const io::Element coordinate{.is_double = !points.fits_single()};
  coordinate_bytes_ = block.size() * coordinate.bytes();
  coordinates_ = std::make_unique_for_overwrite<std::byte[]>(coordinate_bytes_);
  points_ = with_precision(coordinate.is_double, [&]<typename Coordinate>(Coordinate) {
    const auto* first = reinterpret_cast<const Coordinate*>(coordinates_.get());
    return Points::interleaved(range.count > 0 ? first : nullptr, range.count, dimensions,
                               sets.count);
  });
  read_finite(points, block, coordinate, coordinates_.get(), {"item", "point", "coordinate"},
              [&] { replace_left_out_points(); });
}

std::byte* PointGeometry::allocate_weights() {
  weight_bytes_ = sets_.count * range_.count * (is_double_ ? 8 : 4);
  weights_ = std::make_unique_for_overwrite<std::byte[]>(weight_bytes_);
  return weights_.get();
}

/// A point of weight 0 may hold anything. It is moved onto one that counts, so that it widens no
/// extent.
void PointGeometry::replace_left_out_points() {
  const std::int64_t count = sets_.count * range_.count;
  const std::size_t point_bytes = coordinate_bytes_ / count;
  const auto point = [&](std::int64_t index) { return coordinates_.get() + index * point_bytes; };
  std::vector<std::byte> stand_in(point_bytes);
  for (std::int64_t index = 0; index < count; ++index) {
    if (weight(index) == 0) continue;
    if (io::find_non_finite(point(index), {.is_double = points_.is_double}, points_.dimensions))
      continue;
    stand_in.assign(point(index), point(index + 1));
    break;
  }
  for (std::int64_t index = 0; index < count; ++index) {
    if (weight(index) == 0) std::ranges::copy(stand_in, point(index));
  }
}

double PointGeometry::weight(std::int64_t index) const {
  if (weight_bytes_ == 0) return 1;
  return is_double_ ? weights<double>()[index] : weights<float>()[index];
}

void PointGeometry::set_weights(std::span<const double> weights) {
  with_precision(is_double_, [&]<typename Real>(Real) {
    std::ranges::transform(weights, reinterpret_cast<Real*>(allocate_weights()),
                           [](double weight) { return static_cast<Real>(weight); });
  });
}

double PointGeometry::bytes_per_point(const io::Array& points, bool has_weights, bool is_double) {
  const std::int64_t weight_bytes = !has_weights ? 0 : is_double ? 8 : 4;
  return static_cast<double>(points.shape()[2] * (points.fits_single() ? 4 : 8) + weight_bytes);
}

bool PointGeometry::same_numbers(const Geometry& other) const {
  const auto& theirs = static_cast<const PointGeometry&>(other);
  return points_.count == theirs.points_.count && points_.is_double == theirs.points_.is_double &&
         coordinate_bytes_ == theirs.coordinate_bytes_ && weight_bytes_ == theirs.weight_bytes_ &&
         std::memcmp(coordinates_.get(), theirs.coordinates_.get(), coordinate_bytes_) == 0 &&
         (weight_bytes_ == 0 ||
          std::memcmp(weights_.get(), theirs.weights_.get(), weight_bytes_) == 0);
}

void PointGeometry::naming_errors(const std::function<void()>& use) const {
  const auto item = [&](const std::string& name, std::int64_t index) {
    const std::int64_t set = sets_.first + index / range_.count;
    return set > 0 ? fmt::format("item {} of {}", set, name) : name;
  };
  const auto point = [&](std::int64_t index) { return range_.first + index % range_.count; };
  try {
    use();
  } catch (const CoordinateError& error) {
    throw InputError(
        CoordinateError(item(name_, error.index), point(error.index), error.axis, error.value)
            .what());
  } catch (const WeightError& error) {
    throw InputError(
        WeightError(item(weights_name_, error.index), point(error.index), error.value).what());
  }
}

}  // namespace nufft::fourier
