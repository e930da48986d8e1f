// Opens the pixels of a job: a grid in the antennas' own frame, a grid on the Earth, or a list.

#include <fmt/format.h>

#include "fields/sar/cphd/default_grid.hpp"
#include "fields/sar/inputs.hpp"
#include "io/views.hpp"

namespace nufft::sar {
namespace {

cphd::GridCoordinates coordinates_on(const Crs& map) {
  return {[map](const MapPoint& point) {
            const Geodetic place = map.to_earth(point);
            return GroundPoint{
                std::fabs(place.latitude) <= 90 ? earth_centred(place) : Vector3{NAN, NAN, NAN},
                upward(place)};
          },
          [map](const Vector3& position) { return map.from_earth(geodetic(position)); }};
}

cphd::GridCoordinates coordinates_on(const cphd::ImageSurface& surface) {
  return {[surface](const MapPoint& point) { return surface.locate(point); },
          [surface](const Vector3& position) { return surface.coordinates_of(position); }};
}

}  // namespace

void RadarInputs::open_scene(const RadarKeys& keys, const InputFile& file,
                             const cphd::Collection* collection) {
  SceneKeys scene = keys.scene;
  if (!scene.pixels.empty()) {
    const io::Coordinates pixels = open_positions(scene.pixels, keys, file, "input.pixels");
    arrays.pixels = pixels.array;
    image_shape = pixels.stored_shape.empty() ? Shape{1} : pixels.stored_shape;
    if (arrays.pixels->size() == 0) {
      throw InputError(fmt::format("input.pixels, {}, is empty", arrays.pixels->name()));
    }
    return;
  }
  if (scene.heights) {
    const io::ItemShape item{.shape = {arrays.grid.y.count, arrays.grid.x.count},
                             .origin = "the image, [y.count, x.count]",
                             .allow_batch = false,
                             .must_be_real = true};
    const io::Batch heights = io::open_batch({file.locate(*scene.heights)}, item,
                                             real_layout(keys, file), "input.heights");
    arrays.heights = io::rearranged(heights.array, {{1}});
  }
  if (!scene.terrain.empty()) scene.terrain = file.fill_in(scene.terrain);
  if (collection != nullptr || !scene.crs.empty()) place_on_earth(scene, collection);
  image_shape = {arrays.grid.y.count, arrays.grid.x.count};
}

/// Turns the grid, with any heights, into a list of Earth-centred points.
void RadarInputs::place_on_earth(const SceneKeys& keys, const cphd::Collection* collection) {
  const bool has_axes = keys.grid.x.count != 0;
  GroundGrid grid{.x = keys.grid.x,
                  .y = keys.grid.y,
                  .height = keys.grid.z,
                  .heights = std::exchange(arrays.heights, nullptr)};
  crs = keys.crs;
  if (crs.empty() && !has_axes && map_obstacle().empty())
    crs = Crs::around(collection->metadata().surface.origin_place);
  std::string frame = "the file's image area coordinates";
  cphd::GridCoordinates coordinates;
  if (crs.empty()) {
    coordinates = coordinates_on(collection->metadata().surface);
  } else {
    const Crs map(crs, "image.crs");
    coordinates = coordinates_on(map);
    unit = map.unit == "metre" ? "m" : map.unit;
    if (collection != nullptr && !keys.has_z)
      grid.height = collection->metadata().surface.origin_place.height;
    if (!keys.terrain.empty()) grid.terrain.emplace(keys.terrain, keys.heights_above);
    frame = map.epsg_code ? fmt::format("EPSG:{} ({})", *map.epsg_code, map.name) : "image.crs";
    if (!grid.terrain && !grid.heights)
      frame +=
          fmt::format(", {:.6g} m above the ellipsoid", std::round(grid.height * 1e3) / 1e3 + 0.0);
  }
  grid.locate = coordinates.locate;
  if (!has_axes) cphd::cover_image_area(*collection, coordinates, keys.pixel_metres, grid);
  notes.push_back(fmt::format("x from {:.10g} by {:.6g} and y from {:.10g} by {:.6g}, in {}",
                              grid.x.start, grid.x.step, grid.y.start, grid.y.step, frame));
  arrays.grid = {.x = grid.x, .y = grid.y};
  marks_pixels = grid.terrain || grid.within_area;
  arrays.pixels = ground_pixels(std::move(grid));
}

}  // namespace nufft::sar
