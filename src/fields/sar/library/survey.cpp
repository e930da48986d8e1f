#include "fields/sar/library/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"

namespace nufft::sar {
namespace {

/// Towards the faces, edges and corners of a cube, one of each opposite pair. The axes come first.
constexpr Vector3 directions[Survey::direction_count] = {
    {1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0},  {1, -1, 0}, {1, 0, 1},  {1, 0, -1},
    {0, 1, 1}, {0, 1, -1}, {1, 1, 1}, {1, 1, -1}, {1, -1, 1}, {1, -1, -1}};

[[noreturn]] void refuse_pixel(const ScenePart& part, std::int64_t index, const ArrayNames& names) {
  const Scene& scene = part.scene;
  const std::int64_t pixel = part.first + index;
  const std::string problem =
      scene.pixels.empty()
          ? fmt::format("{} holds {} at [{}, {}], pixel {}", names.heights, scene.heights[index],
                        pixel / scene.x.count, pixel % scene.x.count, pixel)
          : fmt::format("{} holds ({}) for pixel {}", names.pixels,
                        fmt::join(scene.pixels.subspan(3 * index, 3), ", "), pixel);
  throw InputError(
      fmt::format("{}; {}. Set {} to leave such pixels at 0", problem, what_is_valid, names.skip));
}

constexpr std::size_t most_first_tracks = 8192;

double farthest_towards(const Bounds& box, const Vector3& towards) {
  const auto along = [](double factor, double lowest, double highest) {
    return factor * (factor > 0 ? highest : lowest);
  };
  return along(towards.x, box.lowest.x, box.highest.x) +
         along(towards.y, box.lowest.y, box.highest.y) +
         along(towards.z, box.lowest.z, box.highest.z);
}

/// For each direction and its opposite, how far the outermost box reaches, and its run.
struct OutermostRuns {
  using Extent = std::pair<double, std::int64_t>;
  static constexpr Extent none{-HUGE_VAL, -1};
  std::array<Extent, 2 * std::size_t{Survey::direction_count}> extents;

  OutermostRuns() { extents.fill(none); }
  void include(const Bounds& box, std::int64_t run) {
    for (std::size_t index = 0; index < extents.size(); ++index) {
      const Vector3 towards = directions[index / 2] * (index % 2 == 0 ? 1 : -1);
      extents[index] = std::max(extents[index], {farthest_towards(box, towards), run});
    }
  }
};

/// The pixels of a part, cut into short runs that each lie within one row.
class Runs {
 public:
  explicit Runs(const ScenePart& part)
      : part_(&part),
        row_(part.columns() >= run_pixels || part.scene.pixels.empty() ? part.columns()
                                                                       : part.count),
        per_row_(divide_up(row_, run_pixels)) {}

  [[nodiscard]] std::int64_t count() const { return divide_up(part_->count, row_) * per_row_; }

  [[nodiscard]] std::pair<std::int64_t, std::int64_t> pixels_of(std::int64_t run) const {
    const std::int64_t row_start = run / per_row_ * row_;
    const std::int64_t first = row_start + run % per_row_ * run_pixels;
    return {first, std::min({first + run_pixels, row_start + row_, part_->count})};
  }

  [[nodiscard]] Vector3 pixel(std::int64_t index) const {
    const Scene& scene = part_->scene;
    if (!scene.pixels.empty()) return listed(index);
    const std::int64_t row = (part_->first + index) / row_;
    return {scene.x.start + scene.x.step * static_cast<double>(index % row_),
            scene.y.start + scene.y.step * static_cast<double>(row),
            scene.heights.empty() ? scene.z : scene.heights[index]};
  }

  /// Empty if any pixel is not valid.
  [[nodiscard]] Bounds bounds(std::int64_t run) const {
    const auto [first, end] = pixels_of(run);
    Bounds box;
    if (!part_->scene.pixels.empty()) {
      for (std::int64_t index = first; index < end; ++index) {
        if (!is_valid_position(listed(index))) return {};
        box.include(listed(index));
      }
      return box;
    }
    box.include(pixel(first));
    box.include(pixel(end - 1));
    for (const double height : part_->scene.heights.subspan(first, end - first)) {
      if (!is_valid_length(height)) return {};
      box.lowest.z = std::min(box.lowest.z, height);
      box.highest.z = std::max(box.highest.z, height);
    }
    return box;
  }

 private:
  static constexpr std::int64_t run_pixels = 128;

  [[nodiscard]] Vector3 listed(std::int64_t index) const {
    const double* numbers = &part_->scene.pixels[3 * index];
    return {numbers[0], numbers[1], numbers[2]};
  }

  const ScenePart* part_;
  std::int64_t row_, per_row_;
};

}  // namespace

Survey::Survey(bool skip_invalid, ArrayNames names)
    : skips_pixels(skip_invalid), skips_pulses(skip_invalid), names_(std::move(names)) {}

void Survey::include(const ScenePart& part, std::int64_t index, const Vector3& pixel) {
  if (!is_valid_position(pixel)) {
    if (!skips_pixels) refuse_pixel(part, index, names_);
    ++skipped_pixels;
    return;
  }
#pragma GCC unroll 13
  for (int direction = 0; direction < direction_count; ++direction) {
    const Vector3& towards = directions[direction];
    const double extent = towards.x * pixel.x + towards.y * pixel.y + towards.z * pixel.z;
    if (!has_pixels_ || extent < lowest_[direction].extent) lowest_[direction] = {extent, pixel};
    if (!has_pixels_ || extent > highest_[direction].extent) highest_[direction] = {extent, pixel};
  }
  has_pixels_ = true;
}

/// Boxes around short runs of pixels are quick to find. Only a run whose box is outermost in some
/// direction, or that has a pixel that is not valid, is then gone through pixel by pixel.
void Survey::include_stored(const ScenePart& part, int threads) {
  const Runs runs(part);
  constexpr std::int64_t runs_per_item = 1024;
  std::vector<OutermostRuns> found(divide_up(runs.count(), runs_per_item));
  std::vector<char> has_invalid(runs.count());
  for_each_item(threads, std::ssize(found), [&](int, std::int64_t item) {
    const std::int64_t end = std::min(runs.count(), (item + 1) * runs_per_item);
    for (std::int64_t run = item * runs_per_item; run < end; ++run) {
      const Bounds box = runs.bounds(run);
      has_invalid[run] = box.is_empty() ? 1 : 0;
      if (!box.is_empty()) found[item].include(box, run);
    }
  });
  const auto go_through = [&](std::int64_t run) {
    const auto [first, end] = runs.pixels_of(run);
    for (std::int64_t index = first; index < end; ++index) include(part, index, runs.pixel(index));
  };
  for (std::int64_t run = 0; run < runs.count(); ++run) {
    if (has_invalid[run] != 0) go_through(run);
  }
  for (int direction = 0; direction < 2 * direction_count; ++direction) {
    OutermostRuns::Extent outermost = OutermostRuns::none;
    for (const OutermostRuns& own : found) outermost = std::max(outermost, own.extents[direction]);
    if (outermost.second >= 0) go_through(outermost.second);
  }
}

void Survey::add_pixels(const ScenePart& part, int threads) {
  const Scene& scene = part.scene;
  pixels += part.count;
  columns = part.columns();
  has_dwell = !part.dwell.empty();
  coordinates_per_pixel = !scene.pixels.empty() ? 3 : scene.heights.empty() ? 0 : 1;
  if (scene.pixels.empty()) {
    step_x = columns == 1 ? 0 : scene.x.step;
    step_y = scene.y.count == 1 ? 0 : scene.y.step;
  }
  if (coordinates_per_pixel != 0) return include_stored(part, threads);
  // Of a plane, the corners are enough.
  for (const std::int64_t index :
       {std::int64_t{0}, columns - 1, part.count - columns, part.count - 1}) {
    include(part, index, Runs(part).pixel(index));
  }
}

Vector3 Survey::centre() const {
  const auto middle = [&](int axis) { return (highest_[axis].extent + lowest_[axis].extent) / 2; };
  return {middle(0), middle(1), middle(2)};
}

Vector3 Survey::half_box() const {
  const auto half = [&](int axis) { return (highest_[axis].extent - lowest_[axis].extent) / 2; };
  return {half(0), half(1), half(2)};
}

void Survey::include_antenna(const Vector3& position) {
  const Vector3 half = half_box();
  const Vector3 signed_offset = position - centre();
  const Vector3 offset{std::fabs(signed_offset.x), std::fabs(signed_offset.y),
                       std::fabs(signed_offset.z)};
  const Vector3 outside = offset - half;
  const double least =
      length({std::max(outside.x, 0.0), std::max(outside.y, 0.0), std::max(outside.z, 0.0)});
  const Vector3 longest{offset.x + half.x, offset.y + half.y, offset.z + half.z};
  reach = std::max({reach, length(longest) - length(offset), length(offset) - least});
  nearest = std::min(nearest, least);
  const auto slope = [&](double run) { return run < least ? run / least : 1; };
  slope_x = std::max(slope_x, slope(longest.x));
  slope_y = std::max(slope_y, slope(longest.y));
  level_slope = std::max(level_slope, slope(std::hypot(longest.x, longest.y)));
}

void Survey::include_ranges(const Track& track) {
  const double reference = track.reference_range.high;
  // A reference that lies at the antenna, or is a mere correction, starts the interval.
  const bool from_antenna = std::fabs(reference) < length(track.transmitter - centre()) / 100;
  const auto distance = [](const Vector3& from, const Vector3& to) {
    const Vector3 path = to - from;
    return std::sqrt(path.x * path.x + path.y * path.y + path.z * path.z);
  };
  for (const auto* extremes : {&lowest_, &highest_}) {
    for (const auto& [extent, pixel] : *extremes) {
      const double range =
          (distance(track.transmitter, pixel) + distance(track.receiver, pixel)) / 2;
      farthest_from_reference =
          std::max(farthest_from_reference, std::fabs(range - reference) / (from_antenna ? 2 : 1));
    }
  }
}

void Survey::add_pulses(const AperturePart& part) {
  pulses += part.count();
  bistatic = !part.aperture.receiver_positions.empty();
  for (std::int64_t pulse = 0; pulse < part.count(); ++pulse) {
    if (const std::optional<Fault> fault = part.find_fault(pulse)) {
      if (!skips_pulses) {
        throw InputError(fmt::format(
            "{} holds {} for pulse {}; {}. Set {} to leave such pulses out", names_.*fault->array,
            fault->value, part.first + pulse, what_is_valid, names_.skip));
      }
      ++skipped_pulses;
      reach = std::max(reach, half_box().z);  // `make_pulses` puts it far overhead.
      continue;
    }
    const Track track = part.track(pulse);
    if (first_tracks.size() < most_first_tracks) first_tracks.push_back(track);
    include_antenna(track.transmitter);
    if (bistatic) include_antenna(track.receiver);
    if (has_pixels_) include_ranges(track);
  }
}

}  // namespace nufft::sar
