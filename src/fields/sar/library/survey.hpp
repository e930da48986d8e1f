#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "fields/sar/library/geometry.hpp"

namespace nufft::sar {

/// What planning needs to know of the geometry, gathered a part at a time: first every pixel, then
/// every pulse. Those that are not valid are counted, or refused by index.
class Survey {
 public:
  static constexpr int direction_count = 13;

  explicit Survey(bool skip_invalid, ArrayNames names = {});

  void add_pixels(const ScenePart& part, int threads = 1);
  void add_pulses(const AperturePart& part);

  /// Of the box around the valid pixels.
  [[nodiscard]] Vector3 centre() const;
  [[nodiscard]] Vector3 half_box() const;
  /// Whether some pixel is more than half of this from a pulse's reference range; or, where that
  /// is 0 and ranges count from the antenna, more than all of it.
  [[nodiscard]] bool passes(double unambiguous_range) const {
    return 2 * farthest_from_reference > unambiguous_range;
  }

  bool skips_pixels, skips_pulses;  ///< Those that are not valid, rather than refuse them.
  std::int64_t pixels = 0, skipped_pixels = 0;
  std::int64_t pulses = 0, skipped_pulses = 0;
  int coordinates_per_pixel = 0;  ///< That are stored: 0 for a flat grid, 1 with heights, or 3.
  double step_x = 0, step_y = 0;
  std::int64_t columns = 1;
  bool bistatic = false;
  bool has_dwell = false;
  /// The first valid pulses, by which the factorised method is judged in advance.
  std::vector<Track> first_tracks;
  double reach = 0;  ///< No point of the box differs more in range from its centre.
  double nearest = std::numeric_limits<double>::infinity();  ///< From an antenna to the box.
  /// The most that range changes per metre along x, along y, and in any level direction.
  double slope_x = 0, slope_y = 0, level_slope = 0;
  double farthest_from_reference = 0;

 private:
  struct Outermost {
    double extent = 0;
    Vector3 pixel;
  };

  void include(const ScenePart& part, std::int64_t index, const Vector3& pixel);
  void include_stored(const ScenePart& part, int threads);
  void include_antenna(const Vector3& position);
  void include_ranges(const Track& track);

  ArrayNames names_;
  /// The outermost pixels towards the faces, edges and corners of a cube. They stand for all in
  /// the search for ambiguous ranges, where the corners of the box would raise false alarms.
  std::array<Outermost, direction_count> lowest_{}, highest_{};
  bool has_pixels_ = false;
};

}  // namespace nufft::sar
