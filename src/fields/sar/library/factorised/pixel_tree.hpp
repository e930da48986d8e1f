#pragma once

#include <cstdint>
#include <vector>

#include "fields/sar/library/factorised/kernels.hpp"
#include "fields/sar/library/survey.hpp"

namespace nufft::sar {

/// Squares of tier t have `least_square_edge` << t pixels along each edge. The top tier has one.
inline constexpr std::int64_t least_square_edge = 64;

/// What planning needs to know of an image's squares. Positions are in its ImageFrame, relative to
/// the centre of the scene.
struct TreeShape {
  struct Tier {
    Vector3 half;  ///< Of the largest box, on each axis.
    double squares = 0;
  };
  Bounds whole;
  std::vector<Tier> tiers;
  double pixels = 0;

  /// A guess from the survey alone, for a part of the scene with this many pixels.
  static TreeShape estimate(const Survey& survey, std::int64_t pixels);
};

/// The boxes around the squares of an image, tier by tier.
class PixelTree {
 public:
  struct Square {
    int tier = 0;
    std::int64_t row = 0, column = 0;
  };

  /// `pixels` are those of `part`, on the device.
  PixelTree(Device& device, const ScenePart& part, const Pixels& pixels);

  [[nodiscard]] const ImageFrame& frame() const { return frame_; }
  [[nodiscard]] const TreeShape& shape() const { return shape_; }
  [[nodiscard]] Square root() const { return {static_cast<int>(boxes_.size()) - 1, 0, 0}; }
  [[nodiscard]] Vector3 centre_of(const Square& square) const { return box_of(square).middle(); }
  [[nodiscard]] PixelWindow window_of(const Square& square) const;
  /// Those of a lower tier, or the same, that lie within it and have any valid pixel.
  [[nodiscard]] std::vector<Square> within(const Square& square, int tier) const;
  /// On each axis, the most that the centre of a square lies from that of the one around it.
  [[nodiscard]] Vector3 largest_offset(int outer_tier, int inner_tier) const;

 private:
  [[nodiscard]] std::int64_t across(int tier) const;
  [[nodiscard]] std::int64_t down(int tier) const;
  [[nodiscard]] const Bounds& box_of(const Square& square) const {
    return boxes_[square.tier][square.row * across(square.tier) + square.column];
  }
  void add_tier();

  std::int64_t rows_, columns_;
  ImageFrame frame_;
  std::vector<std::vector<Bounds>> boxes_;
  TreeShape shape_;
};

}  // namespace nufft::sar
