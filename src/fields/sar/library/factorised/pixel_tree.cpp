#include "fields/sar/library/factorised/pixel_tree.hpp"

#include <algorithm>

#include "backend/vector_work.hpp"

namespace nufft::sar {
namespace {

Vector3 larger(const Vector3& left, const Vector3& right) {
  return {std::max(left.x, right.x), std::max(left.y, right.y), std::max(left.z, right.z)};
}

/// Any frame gives a right image, but one along a list's rows and columns gives the least boxes.
ImageFrame choose_frame(const ScenePart& part) {
  const std::int64_t columns = part.columns();
  const std::int64_t rows = part.count / columns;
  if (part.scene.pixels.empty() || rows < 2 || columns < 2) return {};
  const auto add_step = [&](Vector3& sum, std::int64_t from, std::int64_t to) {
    const double* start = &part.scene.pixels[3 * from];
    const double* end = &part.scene.pixels[3 * to];
    const Vector3 step{end[0] - start[0], end[1] - start[1], end[2] - start[2]};
    if (is_valid_position(step)) sum = sum + step;
  };
  constexpr int probes = 8;
  Vector3 along, down;
  for (int line = 0; line <= probes; ++line) {
    for (int step = 0; step < probes; ++step) {
      const auto row = [&](int index) { return (rows - 1) * index / probes * columns; };
      const auto column = [&](int index) { return (columns - 1) * index / probes; };
      add_step(along, row(line) + column(step), row(line) + column(step + 1));
      add_step(down, row(step) + column(line), row(step + 1) + column(line));
    }
  }
  const Vector3 normal = cross(along, down);
  if (!(length(normal) > 0.1 * length(along) * length(down))) return {};
  const Vector3 first = along * (1 / length(along));
  const Vector3 third = normal * (1 / length(normal));
  return {{first, cross(third, first), third}};
}

}  // namespace

TreeShape TreeShape::estimate(const Survey& survey, std::int64_t pixels) {
  const auto columns = static_cast<double>(survey.columns);
  const double all_rows = static_cast<double>(survey.pixels) / columns;
  const double rows = std::ceil(static_cast<double>(pixels) / columns);
  const Vector3 whole = survey.half_box();
  TreeShape shape{.whole = {}, .tiers = {}, .pixels = static_cast<double>(pixels)};
  for (std::int64_t length = least_square_edge;
       shape.tiers.empty() || shape.tiers.back().squares > 1; length *= 2) {
    const auto edge = static_cast<double>(length);
    const double wide = std::min(edge, columns) / columns;
    const double high = std::min(edge, rows) / all_rows;
    // The rows of a list may run in any direction.
    const Vector3 half =
        survey.coordinates_per_pixel == 3
            ? whole * std::max(wide, high)
            : Vector3{whole.x * wide, whole.y * high, whole.z * std::max(wide, high)};
    shape.tiers.push_back({half, std::ceil(columns / edge) * std::ceil(rows / edge)});
  }
  shape.whole = {shape.tiers.back().half * -1, shape.tiers.back().half};
  return shape;
}

PixelTree::PixelTree(Device& device, const ScenePart& part, const Pixels& pixels)
    : rows_(pixels.rows()), columns_(pixels.columns), frame_(choose_frame(part)) {
  const Buffer<Bounds> boxes(device, down(0) * across(0));
  VectorWork(device).apply(
      down(0), across(0), BoundSquares{pixels, frame_, least_square_edge, across(0), boxes.data()});
  boxes_.push_back(boxes.download());
  while (boxes_.back().size() > 1) add_tier();
  for (const std::vector<Bounds>& tier : boxes_) {
    TreeShape::Tier& summary = shape_.tiers.emplace_back();
    for (const Bounds& box : tier) {
      if (box.is_empty()) continue;
      summary.half = larger(summary.half, box.half());
      ++summary.squares;
    }
  }
  shape_.whole = boxes_.back().front();
  shape_.pixels = static_cast<double>(pixels.count);
}

std::int64_t PixelTree::across(int tier) const {
  return divide_up(columns_, least_square_edge << tier);
}
std::int64_t PixelTree::down(int tier) const { return divide_up(rows_, least_square_edge << tier); }

void PixelTree::add_tier() {
  const int below = root().tier;
  std::vector<Bounds> boxes(down(below + 1) * across(below + 1));
  for (std::int64_t row = 0; row < down(below); ++row) {
    for (std::int64_t column = 0; column < across(below); ++column) {
      boxes[row / 2 * across(below + 1) + column / 2].include(box_of({below, row, column}));
    }
  }
  boxes_.push_back(std::move(boxes));
}

PixelWindow PixelTree::window_of(const Square& square) const {
  const std::int64_t edge = least_square_edge << square.tier;
  return {square.row * edge, square.column * edge, std::min(edge, rows_ - square.row * edge),
          std::min(edge, columns_ - square.column * edge)};
}

std::vector<PixelTree::Square> PixelTree::within(const Square& square, int tier) const {
  const int halvings = square.tier - tier;
  const std::int64_t end_row = std::min((square.row + 1) << halvings, down(tier));
  const std::int64_t end_column = std::min((square.column + 1) << halvings, across(tier));
  std::vector<Square> found;
  for (std::int64_t row = square.row << halvings; row < end_row; ++row) {
    for (std::int64_t column = square.column << halvings; column < end_column; ++column) {
      if (!box_of({tier, row, column}).is_empty()) found.push_back({tier, row, column});
    }
  }
  return found;
}

Vector3 PixelTree::largest_offset(int outer_tier, int inner_tier) const {
  const int halvings = outer_tier - inner_tier;
  Vector3 largest;
  for (const Square& inner : within(root(), inner_tier)) {
    const Square outer{outer_tier, inner.row >> halvings, inner.column >> halvings};
    largest = larger(largest, absolute(centre_of(inner) - centre_of(outer)));
  }
  return largest;
}

}  // namespace nufft::sar
