#include "io/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/axes.hpp"
#include "io/compare.hpp"
#include "io/formats.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

int dimensions_of(const Coordinates& points) { return static_cast<int>(points.array->shape()[2]); }

/// The layout for every dataset but the points and values, which the keys for axes are about.
Layout only_transpose(const InputRequest& request) {
  return {.transpose = request.layout.transpose};
}

ItemShape one_per_point(const Coordinates& points, const InputRequest& request) {
  const int dimensions = dimensions_of(points);
  return {.shape = points.stored_shape,
          .origin = fmt::format("the {}D points in {}", dimensions, points.array->name()),
          .prefer_last = request.layout.points_per_item};
}

/// With `points_per_item`. A single set needs no axis of its own, unless its points have several:
/// then the first of those may be what was meant for the sets.
bool starts_with_sets(const Shape& batch, const Coordinates& points, const InputRequest& request) {
  const std::int64_t sets = points.array->shape()[0];
  if (sets == 1)
    return !request.layout.points_per_item || !batch.empty() || points.point_shape.size() == 1;
  const Shape items = without_ones(batch);
  return !items.empty() && items.front() == sets;
}

/// With no values to match them, [2, M] in one dimension would pass for two rows of points.
void refuse_rows_of_coordinates(const Coordinates& points, std::string_view key) {
  const Shape& shape = points.stored_shape;
  if (dimensions_of(points) > 1 || shape.size() < 2 || shape != points.point_shape ||
      shape.front() < 2 || shape.front() > max_dimensions) {
    return;
  }
  throw InputError(
      fmt::format("{}, {} {}, seems to have {} coordinates for each point, but the job has 1; if "
                  "these are rows "
                  "of 1D points, store them with a last axis of length 1",
                  key, points.array->name(), format_shape(shape), shape.front()));
}

Coordinates choose_points(const InputRequest& request) {
  std::vector<Coordinates> readings = coordinate_readings(
      request.points, static_cast<int>(request.modes.size()), request.layout, "input.points");
  if (readings.size() > 1 && !request.values_are_modes) {
    const Coordinates likeliest = readings.front();
    std::erase_if(readings, [&](const Coordinates& points) {
      return std::ranges::none_of(
          batch_shapes(request.values, one_per_point(points, request), request.layout,
                       "input.values"),
          [&](const Shape& batch) { return starts_with_sets(batch, points, request); });
    });
    if (readings.empty()) return likeliest;  // Opening the values will say how they differ.
    if (readings.size() > 1 && dimensions_of(readings.back()) == 1) readings.pop_back();
  }
  if (readings.size() > 1) throw_ambiguous_coordinates(request.points.front(), "input.points");
  if (request.values_are_modes && !request.layout.points_per_item) {
    refuse_rows_of_coordinates(readings.front(), "input.points");
  }
  return readings.front();
}

void open_values(const InputRequest& request, const Coordinates& points, Inputs& inputs) {
  const ItemShape item =
      request.values_are_modes
          ? ItemShape{.shape = request.modes, .origin = "transform.modes", .prefer_last = true}
          : one_per_point(points, request);
  const Batch batch = open_batch(request.values, item, request.layout, "input.values");
  inputs.values = batch.array;
  inputs.batch_shape = batch.batch_shape;
  if (!starts_with_sets(batch.batch_shape, points, request)) {
    throw InputError(fmt::format(
        "with input.points_per_item, input.values must start with an axis for the {} point sets of "
        "{}, but the batch axes of {} are {}",
        inputs.sets(), points.array->name(), batch.array->name(), format_shape(batch.batch_shape)));
  }
}

Records records_of(const DatasetPath& path, const InputRequest& request, bool needs_points) {
  Records records = open_records(path, {.dimensions = static_cast<int>(request.modes.size()),
                                        .needs_points = needs_points,
                                        .modes = request.modes,
                                        .periods = request.periods,
                                        .with_calibration = request.with_calibration});
  if (needs_points && !records.points) {
    throw InputError(to_string(path) + " stores no trajectory; name one in input.points");
  }
  return records;
}

/// Returns the points, which are the records' own unless the request names others.
Coordinates open_values_of_records(const InputRequest& request, Inputs& inputs) {
  const DatasetPath& path = request.values.front();
  const Layout& layout = request.layout;
  if (request.values_are_modes || layout.batch_axes || layout.complex_axis) {
    throw InputError(fmt::format("{} holds records, which {}", to_string(path),
                                 request.values_are_modes
                                     ? "are samples, not the modes that type2 takes"
                                     : "need no input.batch_axes or input.complex_axis"));
  }
  const bool own_points = request.points.empty() || same_dataset(request.points.front(), path);
  const Records records = records_of(path, request, own_points);
  inputs.values = rearranged(records.values, {{0, 1}, {2}});
  inputs.weights = records.weights;
  inputs.batch_shape = records.batch_shape;
  inputs.details = records.details;
  const Shape flat{inputs.values->shape()[1]};
  if (own_points) {
    const Shape weights =
        request.weights ? without_ones(open_array(*request.weights)->shape()) : Shape{};
    const bool flat_weights = request.weights && (weights.size() < 2 || weights.back() == flat[0]);
    return {.array = records.points,
            .point_shape = flat,
            .stored_shape = flat_weights ? flat : records.record_shape};
  }
  const int dimensions = static_cast<int>(request.modes.size());
  for (Coordinates& points :
       coordinate_readings(request.points, dimensions, layout, "input.points")) {
    const std::int64_t sets = points.array->shape()[0];
    const bool same_axes = points.point_shape == flat || points.point_shape == records.record_shape;
    if (same_axes && (sets == 1 || sets == records.values->shape()[0])) return points;
  }
  throw InputError(fmt::format("input.points, {}, does not have the axes {} of the records in {}",
                               to_string(request.points.front()),
                               format_shape(records.record_shape), to_string(path)));
}

/// The points of records, for values that come from elsewhere.
Coordinates points_of_records(const InputRequest& request, Inputs& inputs) {
  const Records records = records_of(request.points.front(), request, true);
  if (!request.values_are_modes) inputs.weights = records.weights;
  const Shape flat{records.points->shape()[1]};
  return {.array = records.points, .point_shape = flat, .stored_shape = flat};
}

ArrayPointer open_weights(const InputRequest& request, const Coordinates& points) {
  const std::int64_t sets = points.array->shape()[0];
  ItemShape item = one_per_point(points, request);
  item.prefer_last = true;
  item.must_be_real = true;
  const Batch batch =
      open_batch({*request.weights}, item, only_transpose(request), "input.weights");
  const std::int64_t rows = batch.array->shape()[0];
  if (rows == sets) return batch.array;
  if (rows == 1 && sets > 0) return repeated(batch.array, sets);
  throw InputError(
      fmt::format("input.weights must hold one number for each point, but {} has {} rows of them "
                  "for {} set{} of points",
                  batch.array->name(), rows, sets, sets == 1 ? "" : "s"));
}

Coordinates open_targets(const InputRequest& request, const Coordinates& points) {
  std::vector<Coordinates> readings = coordinate_readings(request.targets, dimensions_of(points),
                                                          only_transpose(request), "input.targets");
  if (readings.size() > 1) {
    // A square array of targets is stored the way that the points are.
    std::erase_if(readings, [&](const Coordinates& targets) {
      return targets.coordinates_first != points.coordinates_first;
    });
    if (readings.size() != 1) throw_ambiguous_coordinates(request.targets.front(), "input.targets");
  }
  refuse_rows_of_coordinates(readings.front(), "input.targets");
  return readings.front();
}

ArrayPointer open_coil_maps(const InputRequest& request, Inputs& inputs) {
  const Batch maps = open_batch(
      request.coil_maps, {.shape = request.modes, .origin = "transform.modes", .prefer_last = true},
      only_transpose(request), "input.coil_maps");
  const std::int64_t coils = inputs.batch_shape.empty() ? 1 : inputs.batch_shape.back();
  Shape& sets = inputs.map_sets = without_ones(maps.batch_shape);
  const bool ends_in_coils = coils == 1 || (!sets.empty() && sets.back() == coils);
  if (ends_in_coils && coils != 1) sets.pop_back();
  if (ends_in_coils && (sets.empty() || sets.size() < inputs.batch_shape.size())) return maps.array;
  throw InputError(fmt::format(
      "input.coil_maps must be [coils, modes...], but {} has the axes {} beside its modes, and the "
      "last batch axis of {} gives {} coils",
      maps.array->name(), format_shape(maps.batch_shape), inputs.values->name(), coils));
}

void require_transposed_are_used(const InputRequest& request) {
  Datasets used = request.points;
  for (const Datasets* more : {&request.values, &request.targets, &request.coil_maps}) {
    used.insert(used.end(), more->begin(), more->end());
  }
  if (request.weights) used.push_back(*request.weights);
  for (const DatasetPath& listed : request.layout.transpose) {
    if (std::ranges::none_of(used,
                             [&](const DatasetPath& path) { return same_dataset(path, listed); })) {
      throw InputError(fmt::format("input.transpose lists {}, which is not an input of the job",
                                   to_string(listed)));
    }
  }
}

/// With each dataset of points or of images as its format presents it in that role.
InputRequest with_views(InputRequest request) {
  const auto view = [&](Datasets& datasets, Role role) {
    for (DatasetPath& path : datasets)
      path = view_as(path, role, static_cast<int>(request.modes.size()));
  };
  view(request.points, Role::points);
  view(request.coil_maps, Role::images);
  if (request.values_are_modes) view(request.values, Role::images);
  return request;
}

Inputs open_inputs(const InputRequest& given) {
  const InputRequest request = with_views(given);
  const auto are_records = [](const Datasets& datasets) {
    return datasets.size() == 1 && holds_records(datasets.front());
  };
  Inputs inputs;
  Coordinates points;
  if (are_records(request.values)) {
    points = open_values_of_records(request, inputs);
  } else {
    points =
        are_records(request.points) ? points_of_records(request, inputs) : choose_points(request);
  }
  inputs.points = points.array;
  inputs.point_shape = points.point_shape;
  if (!inputs.values) open_values(request, points, inputs);
  if (request.weights) inputs.weights = open_weights(request, points);
  if (!request.coil_maps.empty()) inputs.coil_maps = open_coil_maps(request, inputs);
  if (!request.targets.empty()) {
    const Coordinates targets = open_targets(request, points);
    inputs.targets = targets.array;
    inputs.target_shape = targets.point_shape;
  }
  return inputs;
}

template <typename Entry>
std::vector<Entry> gather(const Inputs& inputs, std::vector<Entry> ArrayInfo::* member) {
  std::vector<Entry> entries;
  std::set<Entry> seen;
  for (const ArrayPointer& array :
       {inputs.points, inputs.values, inputs.weights, inputs.targets, inputs.coil_maps}) {
    if (!array) continue;
    for (const Entry& entry : array->info().*member) {
      if (seen.insert(entry).second) entries.push_back(entry);
    }
  }
  return entries;
}

/// Along the first axis where the later ones agree, as shots do; else as one list.
Shape joined_point_shape(Shape first, const Shape& second) {
  if (std::equal(first.begin() + 1, first.end(), second.begin() + 1, second.end())) {
    first.front() += second.front();
    return first;
  }
  return {checked_product(first, "the points") + checked_product(second, "the points")};
}

}  // namespace

std::vector<std::string> Inputs::notes() const { return gather(*this, &ArrayInfo::notes); }

std::vector<std::filesystem::path> Inputs::files() const {
  return gather(*this, &ArrayInfo::files);
}

Inputs resolve_inputs(const InputRequest& request) {
  require_transposed_are_used(request);
  return open_inputs(request);
}

Inputs resolve_joined_inputs(std::span<const InputRequest> requests) {
  const InputRequest& first = requests.front();
  Inputs joined = resolve_inputs(first);
  std::vector<ArrayPointer> points{joined.points};
  std::vector<ArrayPointer> values{joined.values};
  std::vector<ArrayPointer> weights{joined.weights};
  for (const InputRequest& request : requests.subspan(1)) {
    const Inputs part = open_inputs(request);
    if (without_ones(part.batch_shape) != without_ones(joined.batch_shape)) {
      throw InputError(fmt::format("input.join needs equal batch axes, but {} has {} and {} has {}",
                                   joined.values->name(), format_shape(joined.batch_shape),
                                   part.values->name(), format_shape(part.batch_shape)));
    }
    if (!part.weights != !joined.weights) {
      throw InputError(
          fmt::format("input.join needs weights in all files or in none, but only one "
                      "of {} and {} has them",
                      joined.values->name(), part.values->name()));
    }
    require_shared(joined.targets, part.targets, "input.targets");
    require_shared(joined.coil_maps, part.coil_maps, "input.coil_maps");
    if (first.values_are_modes) require_shared(joined.values, part.values, "input.values");
    points.push_back(part.points);
    values.push_back(part.values);
    weights.push_back(part.weights);
    joined.point_shape = joined_point_shape(joined.point_shape, part.point_shape);
  }
  joined.points = concatenated(points, 1);
  if (!first.values_are_modes) joined.values = concatenated(values, 1);
  if (joined.weights) joined.weights = concatenated(weights, 1);
  return joined;
}

}  // namespace nufft::io
