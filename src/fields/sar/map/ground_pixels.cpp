#include "fields/sar/map/ground_pixels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace nufft::sar {
namespace {

constexpr double node_metres = 500;
constexpr double most_nodes = 0x1p21;

/// All that varies smoothly over the grid.
struct Node {
  Vector3 position;  ///< At height 0, relative to the middle of the grid.
  Vector3 up;
  Vector3 terrain;  ///< The terrain model's column and row, and the height of its datum.
  Vector3 area;     ///< `GroundGrid::within_area`, and 0.

  void add(const Node& other, double share) {
    position = position + other.position * share;
    up = up + other.up * share;
    terrain = terrain + other.terrain * share;
    area = area + other.area * share;
  }
};

/// The nodes along one axis. Node 1 is at pixel 0, and two more follow the last pixel.
struct NodeAxis {
  ImageAxis axis;
  std::int64_t stride = 1;  ///< Pixels.

  [[nodiscard]] std::int64_t count() const { return (axis.count - 1) / stride + 4; }
  [[nodiscard]] double place(std::int64_t node) const {
    return axis.start + axis.step * static_cast<double>((node - 1) * stride);
  }
  /// The shares of the four nodes from `pixel / stride` on, for a pixel this far past the second.
  [[nodiscard]] std::array<double, 4> shares(std::int64_t pixels_past) const {
    const double t = static_cast<double>(pixels_past) / static_cast<double>(stride);
    return {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2, -(t + 1) * t * (t - 2) / 2,
            (t + 1) * t * (t - 1) / 6};
  }
};

GroundPoint locate_on_earth(const GroundGrid& grid, const MapPoint& point) {
  const GroundPoint ground = grid.locate(point);
  if (is_valid_position(ground.position)) return ground;
  throw InputError(fmt::format(
      "the image reaches x = {}, y = {}, which is no place on the Earth in its coordinates",
      point.x, point.y));
}

class GroundPixels final : public io::Array {
 public:
  GroundPixels(io::ArrayInfo info, GroundGrid grid)
      : Array(std::move(info)), grid_(std::move(grid)), x_{grid_.x}, y_{grid_.y} {
    const auto middle_of = [](const ImageAxis& axis) {
      return axis.start + axis.step * static_cast<double>(axis.count - 1) / 2;
    };
    const MapPoint middle{middle_of(grid_.x), middle_of(grid_.y)};
    origin_ = locate_on_earth(grid_, middle).position;
    const auto stride_for = [&](const MapPoint& next, std::int64_t count) {
      const double metres = length(locate_on_earth(grid_, next).position - origin_);
      return static_cast<std::int64_t>(std::clamp(node_metres / std::max(metres, 1e-9), 1.0,
                                                  std::min(256.0, static_cast<double>(count))));
    };
    x_.stride = stride_for({middle.x + grid_.x.step, middle.y}, grid_.x.count);
    y_.stride = stride_for({middle.x, middle.y + grid_.y.step}, grid_.y.count);
    if (static_cast<double>(x_.count()) * static_cast<double>(y_.count()) > most_nodes) {
      throw ResourceError(
          fmt::format("a grid of [{}, {}] such pixels is too large for one image; image.x and "
                      "image.y are in the unit of image.crs",
                      grid_.y.count, grid_.x.count));
    }
    for (std::int64_t pixel = 0; pixel < x_.stride; ++pixel) shares_.push_back(x_.shares(pixel));
    place_nodes();
  }

 private:
  void place_nodes() {
    std::vector<MapPoint> cells;
    for (std::int64_t row = 0; row < y_.count(); ++row) {
      for (std::int64_t column = 0; column < x_.count(); ++column) {
        const GroundPoint ground = locate_on_earth(grid_, {x_.place(column), y_.place(row)});
        Node& node = nodes_.emplace_back(Node{ground.position - origin_, ground.up, {}, {}});
        if (grid_.within_area) {
          const MapPoint area = grid_.within_area(ground.position + ground.up * grid_.height);
          node.area = {area.x, area.y, 0};
        }
        if (!grid_.terrain) continue;
        const Geodetic place = geodetic(ground.position);
        cells.push_back(grid_.terrain->cell_of(place));
        node.terrain = {cells.back().x, cells.back().y, grid_.terrain->datum_at(place)};
      }
    }
    grid_.locate = nullptr;
    grid_.within_area = nullptr;
    if (!grid_.terrain) return;
    // The nodes reach well beyond the image. Its outline is what bounds the cells under it.
    cells.clear();
    for (std::int64_t row = 0; row < grid_.y.count;
         row = row + 1 == grid_.y.count ? row + 1 : std::min(row + y_.stride, grid_.y.count - 1)) {
      for_each_pixel(row, 0, grid_.x.count, [&](std::int64_t column, const Node& node) {
        if (column % x_.stride == 0 || column + 1 == grid_.x.count)
          cells.push_back({node.terrain.x, node.terrain.y});
      });
    }
    grid_.terrain->load(cells);
  }

  /// Calls `use(column, node)` for the pixels of a row from `first` up to `end`.
  template <typename Use>
  void for_each_pixel(std::int64_t row, std::int64_t first, std::int64_t end,
                      const Use& use) const {
    const std::array<double, 4> row_shares = y_.shares(row % y_.stride);
    for (std::int64_t column = first; column < end;) {
      const std::int64_t left = column / x_.stride;
      std::array<Node, 4> line{};
      for (int index = 0; index < 16; ++index) {
        line[index % 4].add(nodes_[(row / y_.stride + index / 4) * x_.count() + left + index % 4],
                            row_shares[index / 4]);
      }
      for (; column < std::min(end, (left + 1) * x_.stride); ++column) {
        Node node;
        for (int index = 0; index < 4; ++index)
          node.add(line[index], shares_[column - left * x_.stride][index]);
        use(column, node);
      }
    }
  }

  /// Only whole points are read, in double.
  void read_block(const io::Block& block, io::Element element, std::byte* out) const override {
    if (!element.is_double || block.count[1] != 3)
      throw std::logic_error("pixels are read whole, in double");
    const std::int64_t first = block.start[0], end = first + block.count[0],
                       columns = grid_.x.count;
    std::vector<double> heights(grid_.heights ? block.count[0] : 0);
    if (grid_.heights) grid_.heights->read({first}, {block.count[0]}, std::span(heights));
    auto* points = reinterpret_cast<Vector3*>(out);
    for (std::int64_t row = first / columns; row * columns < end; ++row) {
      const std::int64_t row_start = row * columns;
      for_each_pixel(
          row, std::max<std::int64_t>(first - row_start, 0), std::min(end - row_start, columns),
          [&](std::int64_t column, const Node& node) {
            const std::int64_t index = row_start + column - first;
            double height = heights.empty() ? grid_.height : heights[index];
            if (grid_.terrain)
              height = grid_.terrain->height_at({node.terrain.x, node.terrain.y}) + node.terrain.z;
            if (std::fabs(node.area.x) > 1 || std::fabs(node.area.y) > 1 ||
                !is_valid_length(height))
              height = NAN;
            points[index] = origin_ + (node.position + node.up * height);
          });
    }
  }

  GroundGrid grid_;
  NodeAxis x_, y_;
  Vector3 origin_;
  std::vector<Node> nodes_;
  std::vector<std::array<double, 4>>
      shares_;  ///< Of the nodes along x, for each pixel between two.
};

}  // namespace

io::ArrayPointer ground_pixels(GroundGrid grid) {
  io::ArrayInfo info{.name = grid.heights ? grid.heights->name() : "the image's grid",
                     .shape = {checked_product({grid.y.count, grid.x.count}, "the image"), 3}};
  if (grid.heights) info.files = grid.heights->files();
  if (grid.terrain) {
    info.files = {grid.terrain->file()};
    info.notes = {grid.terrain->note()};
  }
  return std::make_shared<GroundPixels>(std::move(info), std::move(grid));
}

}  // namespace nufft::sar
