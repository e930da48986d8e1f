#include "io/roles.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "io/axes.hpp"
#include "io/blocks.hpp"
#include "io/formats.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

using Names = std::vector<std::string>;
/// A word matches a whole name; with a star in front, any part of one.
using Words = std::initializer_list<std::string_view>;

/// Pairs are tried among this many of the likeliest points and values.
constexpr std::size_t most_tried = 12;

struct Candidate {
  Names names;
  Shape shape;          ///< Without axes of length 1.
  std::string label{};  ///< The last part of the name, in lower case.
  bool is_complex = false;

  [[nodiscard]] std::int64_t size() const { return checked_product(shape, label); }
  [[nodiscard]] bool is_called(Words words) const {
    return std::ranges::any_of(words, [&](std::string_view word) {
      return word.starts_with('*') ? label.find(word.substr(1)) != std::string::npos
                                   : label == word;
    });
  }
};

using Candidates = std::vector<Candidate>;

Candidates readable(const fs::path& file, const FileListing& listing) {
  Candidates found;
  for (const ListedDataset& listed : listing.datasets) {
    if (!listed.problem.empty() || without_ones(*listed.shape).empty()) continue;
    Names parts = path_components(listed.dataset);
    if (listing.format == "Octave") parts.pop_back();
    std::string label = parts.empty() ? file.stem().string() : parts.back();
    for (char& letter : label)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    found.push_back({{listed.dataset}, without_ones(*listed.shape), label, listed.is_complex});
  }
  return found;
}

const Candidate* find_called(const Candidates& all, Words words) {
  const auto found = std::ranges::find_if(
      all, [&](const Candidate& each) { return !each.is_complex && each.is_called(words); });
  return found == all.end() ? nullptr : &*found;
}

/// Real datasets of one shape with these names, from the first on; at least two.
std::optional<Candidate> family(const Candidates& all, Words labels) {
  std::optional<Candidate> members;
  for (const std::string_view label : labels) {
    const Candidate* member = find_called(all, {label});
    if (member == nullptr || (members && member->shape != members->shape)) break;
    if (!members) members = Candidate{{}, member->shape, "points"};
    members->names.push_back(member->names.front());
  }
  return members && members->names.size() > 1 ? members : std::nullopt;
}

bool sounds_like_weights(const Candidate& candidate) {
  return candidate.is_called({"*dcf", "*weight", "*density", "wgt"});
}

int merit_as_points(const Candidate& candidate) {
  if (candidate.names.size() > 1) return 3;
  const bool is_named = candidate.is_called({"*coord", "*traj", "*point", "*node", "*uv", "*time",
                                             "k", "x", "t", "mjd", "omega", "pos", "positions"});
  if (sounds_like_weights(candidate) || (candidate.is_complex && !is_named)) return 0;
  const Shape& shape = candidate.shape;
  const bool has_axis = shape.size() > 1 && std::min(shape.front(), shape.back()) <= max_dimensions;
  if (has_axis) return is_named ? 4 : 2;
  if (candidate.is_complex) return 4;
  if (shape.size() > 1) return 0;
  return is_named ? 2 : 1;
}

int merit_as_values(const Candidate& candidate) {
  if (sounds_like_weights(candidate) || merit_as_points(candidate) > 2) return 0;
  const bool is_named =
      candidate.is_called({"*dat", "*val", "*vis", "*ksp", "*sig", "*sampl", "*flux", "y", "iq"});
  return 1 + (candidate.is_complex ? 2 : 0) + (is_named ? 1 : 0);
}

Candidates best_first(Candidates all, int (*merit)(const Candidate&)) {
  std::erase_if(all, [&](const Candidate& each) { return merit(each) == 0; });
  std::ranges::stable_sort(all, std::greater{}, [&](const Candidate& each) {
    return std::pair(merit(each), each.size());
  });
  all.resize(std::min(all.size(), most_tried));
  return all;
}

Datasets in_file(const fs::path& file, const Names& names) {
  Datasets datasets;
  for (const std::string& name : names) datasets.push_back({file, name});
  return datasets;
}

/// The first reading of `points` that `values` match; without values, the first of all.
std::optional<Coordinates> matching(const fs::path& file, const Names& points,
                                    const Names& values) {
  for (const Coordinates& reading :
       coordinate_readings(in_file(file, points), 0, {}, "input.points")) {
    if (values.empty() ||
        !batch_shapes(in_file(file, values), {.shape = reading.stored_shape}, {}, "input.values")
             .empty()) {
      return reading;
    }
  }
  return std::nullopt;
}

void choose_pair(const fs::path& file, const Candidates& points, const Candidates& values,
                 TransformRoles& roles) {
  for (const Candidate& value : values) {
    for (const Candidate& point : points) {
      if (std::ranges::count(point.names, value.names.front()) > 0) continue;
      roles.coordinates = matching(file, point.names, value.names);
      if (!roles.coordinates) continue;
      roles.points = point.names;
      roles.values = value.names;
      return;
    }
  }
  // The other half is in another file.
  if (!points.empty() && merit_as_points(points.front()) > 1) {
    roles.points = points.front().names;
    roles.coordinates = matching(file, roles.points, {});
  } else if (!values.empty()) {
    roles.values = values.front().names;
  }
}

TransformRoles roles_of_records(const DatasetPath& path) {
  const Records records = open_records(path, {});
  TransformRoles roles{.values = {path.dataset}, .modes = records.modes};
  if (records.points) roles.coordinates = {.array = records.points};
  roles.has_stored_weights = records.weights != nullptr;
  return roles;
}

}  // namespace

TransformRoles guess_transform(const fs::path& file, const FileListing& listing) {
  TransformRoles roles;
  try {
    for (const ListedDataset& listed : listing.datasets) {
      if (listed.holds_records) return roles_of_records({file, listed.dataset});
    }
    const Candidates all = readable(file, listing);
    Candidates points = all;
    Candidates values = all;
    for (const Words labels : {Words{"kx", "ky", "kz"}, Words{"u", "v"}, Words{"x", "y", "z"}}) {
      if (const auto members = family(all, labels)) points.push_back(*members);
    }
    for (const Words labels : {Words{"real", "imag"}, Words{"re", "im"}, Words{"i", "q"}}) {
      if (const auto parts = family(all, labels))
        values.push_back({parts->names, parts->shape, "values", true});
    }
    const auto value_merit = [](const Candidate& each) {
      return each.names.size() > 1 ? 4 : merit_as_values(each);
    };
    choose_pair(file, best_first(points, merit_as_points), best_first(values, value_merit), roles);
    if (roles.points.empty() || roles.values.empty()) return roles;

    for (const Candidate& each : all) {
      if (!roles.weights && !each.is_complex && sounds_like_weights(each) &&
          each.shape == roles.coordinates->point_shape) {
        roles.weights = each.names.front();
      }
    }
    resolve_inputs({.points = in_file(file, roles.points),
                    .values = in_file(file, roles.values),
                    .modes = Shape(roles.coordinates->array->shape()[2], 1)});
  } catch (const InputError& error) {
    roles.objection = error.what();
  }
  return roles;
}

std::optional<RadarRoles> guess_radar(const fs::path& file, const FileListing& listing) {
  const Candidates all = readable(file, listing);
  const Candidate* frequencies = find_called(all, {"*freq"});
  std::optional<Candidate> positions = family(all, {"x", "y", "z"});
  if (const Candidate* whole = find_called(all, {"pos", "*position"})) positions = *whole;
  if (frequencies == nullptr || !positions) return std::nullopt;
  const std::int64_t pulses = positions->size() * std::ssize(positions->names) / 3;
  for (const Candidate& each : best_first(all, merit_as_values)) {
    Shape history{pulses, frequencies->size()};
    if (!each.is_complex) history.push_back(2);
    if (each.shape != history) continue;
    RadarRoles roles{each.names.front(), frequencies->names.front(), positions->names};
    const Candidate* range = find_called(all, {"r0", "reference_range"});
    if (range != nullptr && range->size() == pulses) roles.reference_range = range->names.front();
    return roles;
  }
  return std::nullopt;
}

std::vector<Extent> coordinate_extents(const Array& points) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<Extent> extents(points.shape()[2], {infinity, -infinity});
  std::vector<double> numbers;
  for_each_slab(
      {{0, 0, 0}, points.shape()}, points.chunk(), slab_bytes / 8, [&](const Block& slab) {
        numbers.resize(slab.size());
        points.read(slab.start, slab.count, std::span(numbers));
        for (std::int64_t index = 0; index < std::ssize(numbers); ++index) {
          Extent& extent = extents[slab.start[2] + index % slab.count[2]];
          extent = {std::min(extent.least, numbers[index]), std::max(extent.most, numbers[index])};
        }
      });
  return extents;
}

}  // namespace nufft::io
