#include "fields/mri/scan_outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/noise.hpp"
#include "fields/mri/formats/formats.hpp"
#include "fields/mri/ismrmrd/details.hpp"
#include "io/axes.hpp"
#include "io/roles.hpp"

namespace nufft::mri {
namespace {

using Lines = std::vector<ScanOutline::Line>;

/// How far each coordinate goes from 0, and a sentence that shows it.
struct Reach {
  explicit Reach(const io::Array& points) {
    std::vector<std::string> ranges;
    for (const auto& [least, most] : io::coordinate_extents(points)) {
      radii.push_back(std::max({-least, most, 0.0}));
      ranges.push_back(fmt::format("{:.6g} to {:.6g}", least + 0.0, most + 0.0));
    }
    sentence = fmt::format("The coordinates range from {}.", fmt::join(ranges, ", "));
  }
  [[nodiscard]] double largest() const { return std::ranges::max(radii); }

  std::vector<double> radii;
  std::string sentence;
};

struct UnitGuess {
  std::string meaning;
  std::string name;  ///< For `transform.units`, where it has one.
  std::vector<double>
      per_cycle{};    ///< On each axis, the units in one cycle over the field of view.
  double misfit = 0;  ///< The logarithm of the factor by which they miss the edge of the matrix.
};

/// The units in which the trajectory comes nearest to filling the encoded matrix.
UnitGuess guess_units(const Reach& reach, const ImageSpace& space) {
  constexpr double turn = 2 * std::numbers::pi;
  std::vector<UnitGuess> guesses;
  const auto add = [&](const char* meaning, const char* name, auto per_cycle) {
    UnitGuess& guess = guesses.emplace_back(UnitGuess{meaning, name});
    for (std::size_t axis = 0; axis < reach.radii.size(); ++axis)
      guess.per_cycle.push_back(per_cycle(axis));
  };
  const auto size = [&](std::size_t axis) { return static_cast<double>(space.matrix[axis]); };
  add("cycles per field of view", "cycles-per-fov", [](auto) { return 1.0; });
  add("cycles per pixel", "cycles", [&](auto axis) { return 1 / size(axis); });
  add("radians per pixel", "radians", [&](auto axis) { return turn / size(axis); });
  if (!space.field_of_view.empty()) {
    add("1/m", "", [&](auto axis) { return 1e3 / space.field_of_view[axis]; });
    add("rad/m", "", [&](auto axis) { return 1e3 * turn / space.field_of_view[axis]; });
  }
  const auto filled = [&](const UnitGuess& guess) {
    double most = 0;
    for (std::size_t axis = 0; axis < reach.radii.size(); ++axis)
      most = std::max(most, 2 * reach.radii[axis] / (guess.per_cycle[axis] * size(axis)));
    return most;
  };
  // Where two differ by a few percent, the earlier is the likelier.
  UnitGuess best = *std::ranges::min_element(guesses, {}, [&](const UnitGuess& guess) {
    return std::max(std::fabs(std::log(filled(guess))), guess.name.empty() ? 0.05 : 0.0);
  });
  const double share = filled(best);
  if (share > 0) best.misfit = std::fabs(std::log(share));
  if (best.misfit < std::log(1.5)) return best;
  for (double& units : best.per_cycle) units *= share;
  return {"such that they just fill the encoded matrix", "", best.per_cycle, best.misfit};
}

/// A trajectory that reaches equally far along x and y has one scale for both. But converters often
/// give its encoded matrix as samples x spokes, or oversample only x. Where the header contradicts
/// the trajectory in that way, this takes the square space that fits it best: that of the encoded
/// x, or the reconstructed one.
ImageSpace space_of_round_trajectory(const Reach& reach, const EncodingSpace& space) {
  const ImageSpace& encoded = space.encoded;
  const auto [least, most] = std::minmax(reach.radii[0], reach.radii[1]);
  if (encoded.field_of_view.empty() || least < 0.95 * most) return encoded;
  const auto pixel = [](const ImageSpace& one, int axis = 0) {
    return one.field_of_view[axis] / static_cast<double>(one.matrix[axis]);
  };
  const auto is_close = [](double one, double other) { return std::fabs(one / other - 1) < 0.01; };
  // An oblong view of square pixels is round in any units but cycles per field of view.
  if (is_close(pixel(encoded, 0), pixel(encoded, 1)) &&
      (encoded.matrix[0] == encoded.matrix[1] ||
       guess_units(reach, encoded).name != "cycles-per-fov"))
    return encoded;
  const auto square = [&](const ImageSpace& from, int axis) {
    ImageSpace result = encoded;
    result.matrix[0] = result.matrix[1] = from.matrix[axis];
    result.field_of_view[0] = result.field_of_view[1] = from.field_of_view[axis];
    return result;
  };
  ImageSpace along_x = square(encoded, 0);
  const ImageSpace& image = space.reconstructed;
  if (image.matrix.empty() || image.field_of_view.empty()) return along_x;
  const ImageSpace reconstructed = square(image, image.matrix[1] > image.matrix[0] ? 1 : 0);
  // Of two that fit alike, the encoded one has the wider view, unless its pixels are wrong.
  const double preference = is_close(pixel(along_x), pixel(reconstructed)) ? 0.1 : -0.1;
  return guess_units(reach, along_x).misfit < guess_units(reach, reconstructed).misfit + preference
             ? along_x
             : reconstructed;
}

/// The encoded field of view, in pixels of the reconstructed image.
void choose_modes(const EncodingSpace& space, Shape& modes, Shape& crop) {
  const auto& [matrix, field_of_view] = space.reconstructed;
  if (matrix.empty() || field_of_view.empty() || space.encoded.field_of_view.empty()) return;
  for (std::size_t axis = 0; axis < modes.size(); ++axis) {
    const double pixels =
        static_cast<double>(matrix[axis]) * space.encoded.field_of_view[axis] / field_of_view[axis];
    // Fewer modes would fold the outer samples onto the inner ones.
    const bool is_too_coarse = std::llround(pixels) < modes[axis];
    modes[axis] = std::max<std::int64_t>(modes[axis], std::llround(pixels));
    const double kept = static_cast<double>(modes[axis] * matrix[axis]) / pixels;
    crop.push_back(std::clamp<std::int64_t>(is_too_coarse ? std::llround(kept) : matrix[axis], 1,
                                            modes[axis]));
  }
  if (crop == modes) crop.clear();
}

void add_units(const io::Array& points, const ImageSpace& encoded, const Shape& modes,
               Lines& lines) {
  const Reach reach(points);
  UnitGuess guess = guess_units(reach, encoded);
  const bool keeps_pixels =
      std::equal(modes.begin(), modes.begin() + std::ssize(reach.radii), encoded.matrix.begin());
  if (guess.name == "cycles-per-fov" || (!guess.name.empty() && keeps_pixels)) {
    lines.push_back({"units = " + toml_text(guess.name), reach.sentence});
  } else {
    guess.per_cycle.resize(modes.size(), 1);
    std::vector<double> spacing(modes.size());
    for (std::size_t axis = 0; axis < modes.size(); ++axis)
      spacing[axis] = 1 / (guess.per_cycle[axis] * static_cast<double>(modes[axis]));
    lines.push_back({fmt::format("spacing = [{:.9g}]", fmt::join(spacing, ", ")), reach.sentence});
  }
  lines.push_back(
      {"", fmt::format("The file does not state their units; assumed: {}.", guess.meaning)});
}

/// The matrix whose Nyquist step is the width of the largest gap in the middle tenth of k-space.
std::int64_t supported_matrix(const io::Array& points, double radius) {
  const std::int64_t dimensions = points.shape()[2];
  const Shape count{1, std::min<std::int64_t>(points.shape()[1], 1 << 22), dimensions};
  std::vector<double> all(count[1] * dimensions), inner;
  points.read({0, 0, 0}, count, std::span(all));
  for (auto point = all.begin(); point != all.end(); point += dimensions) {
    if (std::all_of(point, point + dimensions,
                    [&](double k) { return std::fabs(k) < 0.1 * radius; }))
      inner.insert(inner.end(), point, point + dimensions);
  }
  Noise noise(1);
  double widest = 0;
  for (int probe = 0; probe < 400; ++probe) {
    const double place[] = {0.05 * radius * noise.real(), 0.05 * radius * noise.real(),
                            0.05 * radius * noise.real()};
    double nearest = radius * radius;
    for (auto point = inner.begin(); point != inner.end(); point += dimensions) {
      double square = 0;
      for (std::int64_t axis = 0; axis < dimensions; ++axis)
        square += (point[axis] - place[axis]) * (point[axis] - place[axis]);
      nearest = std::min(nearest, square);
    }
    widest = std::max(widest, nearest);
  }
  const double matrix = radius / std::sqrt(widest);
  return 8 * std::llround(std::clamp(matrix, 32.0, dimensions == 2 ? 512.0 : 192.0) / 8);
}

/// The modes and the units where nothing states either.
Lines assume_grid(const io::Array& points) {
  const Reach reach(points);
  const double radius = reach.largest() > 0 && std::isfinite(reach.largest()) ? reach.largest() : 1;
  return {{"modes = " + format_shape(Shape(reach.radii.size(), supported_matrix(points, radius))),
           "Assumed: as many as the gaps near the centre of k-space allow."},
          {fmt::format("spacing = {:.9g}", 0.5 / radius), reach.sentence},
          {"", "Their units are not stated; assumed: they reach the edge of k-space."}};
}

std::string name_in(const std::filesystem::path& file, const std::string& dataset) {
  return toml_text(io::to_string({file, dataset}));
}

}  // namespace

std::optional<ScanOutline> outline_ismrmrd(std::span<const ListedFile> files) {
  const auto& datasets = files.front().listing.datasets;
  const auto listed = std::ranges::find_if(
      datasets, [](const auto& each) { return each.holds_records && each.problem.empty(); });
  if (files.size() > 1 || listed == datasets.end()) return std::nullopt;
  const io::Records records = io::open_records({files.front().path, listed->dataset}, {});
  const ScanDetails* details = ScanDetails::of(records.details);
  if (details == nullptr || !records.points || records.points->shape()[2] < 2) return std::nullopt;
  ScanOutline scan{
      .file = files.front().path,
      .inputs = {{"values = " + toml_text(listed->dataset), "The records supply the points too."}},
      .coils = records.batch_shape.back()};
  scan.has_noise = scan.coils > 1 && details->noise_samples >= 2 * scan.coils;
  if (details->has_density_weights)
    scan.inputs.push_back({"", "The trajectory's last column gives the weights."});
  if (details->times)
    scan.inputs.push_back({R"(# field_map = "field.nii")", "In Hz. The records supply the times."});
  Shape modes = records.modes;
  if (modes.empty()) {
    scan.transform = assume_grid(*records.points);
    return scan;
  }
  EncodingSpace space = details->space;
  if (!details->has_line_numbers && !space.is_cartesian) {
    space.encoded = space_of_round_trajectory(Reach(*records.points), space);
    std::copy_n(space.encoded.matrix.begin(), 2, modes.begin());
  }
  choose_modes(space, modes, scan.crop);
  scan.transform = {
      {"modes = " + format_shape(modes), "Over the field of view in the file's header."}};
  if (details->has_line_numbers) {
    scan.transform.push_back({R"(units = "cycles-per-fov")", "The records are Cartesian."});
  } else {
    add_units(*records.points, space.encoded, modes, scan.transform);
  }
  return scan;
}

std::optional<ScanOutline> outline_bart(std::span<const ListedFile> files) {
  std::filesystem::path trajectory, data, maps;
  for (const ListedFile& file : files) {
    const Shape sizes = cfl_sizes(file.path);
    if (sizes.empty()) return std::nullopt;
    (sizes[0] == 3 ? trajectory : sizes[0] == 1 ? data : maps) = file.path;
  }
  if (trajectory.empty() || data.empty()) return std::nullopt;
  Shape sizes = cfl_sizes(data);
  sizes.resize(std::max<std::size_t>(sizes.size(), 4), 1);
  ScanOutline scan{.file = data,
                   .inputs = {{R"(values = "/")"}, {"points = " + name_in(trajectory, "")}},
                   .coils = sizes[3],
                   .has_maps = !maps.empty(),
                   .has_frames = cfl_sizes(trajectory).size() > 3};
  if (scan.has_frames)
    scan.inputs.push_back({"points_per_item = true", "Each frame has its own trajectory."});
  if (scan.has_maps) scan.inputs.push_back({"coil_maps = " + name_in(maps, "")});
  const io::ArrayPointer points =
      io::open_array(io::view_as({trajectory, ""}, io::Role::points, 3));
  const Reach reach(*io::rearranged(
      points, {{}, io::all_axes_but(points->rank() - 1, std::nullopt), {points->rank() - 1}}));
  Shape modes;
  for (const double radius : reach.radii) {
    // A few spokes need not reach the same distance along each axis.
    const double edge = radius > 0.85 * reach.largest() ? reach.largest() : radius;
    if (radius > 0) modes.push_back(2 * std::llround(std::ceil(std::min(edge, 1e9) - 1e-3)));
  }
  if (modes.size() < 2) return std::nullopt;
  if (scan.has_maps) {
    modes = cfl_sizes(maps);
    modes = io::without_ones({modes.begin(), modes.begin() + 3});
  }
  scan.transform = {{"modes = " + format_shape(modes), reach.sentence},
                    {R"(units = "cycles-per-fov")", "Assumed, as in all of BART's trajectories."}};
  return scan;
}

std::optional<ScanOutline> outline_arrays(std::span<const ListedFile> files) {
  std::optional<io::Coordinates> points;
  io::DatasetPath trajectory, data;
  for (const ListedFile& file : files.size() > 1 ? files : files.first(0)) {
    const io::TransformRoles roles = io::guess_transform(file.path, file.listing);
    if (roles.points.size() == 1 && roles.values.empty() && roles.coordinates &&
        roles.coordinates->array->shape()[2] > 1) {
      points = roles.coordinates;
      trajectory = {file.path, roles.points.front()};
    } else if (roles.values.size() == 1 &&
               io::open_array({file.path, roles.values.front()})->is_complex()) {
      data = {file.path, roles.values.front()};
    }
  }
  if (!points || data.file.empty()) return std::nullopt;
  ScanOutline scan{.file = data.file,
                   .inputs = {{"values = " + toml_datasets({data.dataset})},
                              {"points = " + name_in(trajectory.file, trajectory.dataset)}},
                   .transform = assume_grid(*points->array)};
  const io::ItemShape item{.shape = points->stored_shape};
  std::vector<Shape> batches = io::batch_shapes({data}, item, {}, "input.values");
  if (batches.empty()) {
    batches = io::batch_shapes({data}, {.shape = {item.shape.rbegin(), item.shape.rend()}}, {},
                               "input.values");
    scan.inputs.push_back({"transpose = [" + name_in(trajectory.file, trajectory.dataset) + "]",
                           "Its axes run the other way from the values'."});
  }
  if (batches.empty()) return std::nullopt;
  if (!batches.front().empty()) scan.coils = batches.front().back();
  return scan;
}

}  // namespace nufft::mri
