#include "fields/sar/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fields/sar/library/band.hpp"
#include "io/compare.hpp"
#include "io/layout.hpp"
#include "io/views.hpp"

namespace nufft::sar {
namespace {

/// The axes of everything but the values, which alone can be complex.
io::Layout real_layout(const BackprojectKeys& keys, const InputFile& file) {
  io::Layout layout = keys.axes.layout(file);
  layout.complex_axis.reset();
  return layout;
}

/// Where several axes have length 3, the last holds the coordinates, as documented.
io::Coordinates open_positions(const std::vector<DatasetName>& names, const BackprojectKeys& keys,
                               const InputFile& file, std::string_view key) {
  const io::Datasets datasets = file.locate(names);
  if (datasets.size() == 1) {
    const io::ArrayPointer array = io::open_array(datasets.front());
    if (array->is_complex() || std::ranges::count(array->shape(), 3) == 0) {
      throw InputError(
          fmt::format("{}, {} {}, must be real with an axis for x, y and z; store it as [..., 3], "
                      "or list three datasets",
                      key, array->name(), format_shape(array->shape())));
    }
  }
  io::Coordinates positions =
      io::coordinate_readings(datasets, 3, real_layout(keys, file), key).front();
  positions.array = io::rearranged(positions.array, {{0, 1}, {2}});
  return positions;
}

/// One part for each file.
class Joined {
 public:
  void add(io::ArrayPointer part, const io::Array& positions, std::string_view key) {
    const std::int64_t pulses = positions.shape()[0];
    if (part->shape()[0] == 1) part = io::repeated(part, pulses);
    if (part->shape()[0] != pulses) {
      throw InputError(fmt::format(
          "{}, {}, has {} pulses, but {} has {}; give one for each pulse, or one for all", key,
          part->name(), part->shape()[0], positions.name(), pulses));
    }
    parts_.push_back(std::move(part));
  }
  [[nodiscard]] io::ArrayPointer whole() const {
    if (parts_.empty()) return nullptr;
    return parts_.size() == 1 ? parts_.front() : io::concatenated(parts_, 0);
  }

 private:
  std::vector<io::ArrayPointer> parts_;
};

/// Some of the first axis, and all of any other.
std::vector<double> read_range(const io::ArrayPointer& array, run::Range range) {
  if (!array) return {};
  Shape start(array->rank(), 0);
  Shape count = array->shape();
  start[0] = range.first;
  count[0] = range.count;
  std::vector<double> numbers(checked_product(count, array->name()));
  array->read(start, count, std::span(numbers));
  return numbers;
}

}  // namespace

AperturePart PulseNumbers::part() const {
  return {{{}, positions, receiver_positions, reference_range, range_correction, phase_correction},
          first,
          total};
}

ScenePart PixelNumbers::part() const {
  return {{grid.x, grid.y, grid.z, heights, pixels}, range.first, range.count, columns};
}

BackprojectInputs::BackprojectInputs(const BackprojectKeys& keys, std::span<const InputFile> files)
    : arrays{.grid = keys.grid} {
  Joined samples, positions, receivers, references, ranges, phases;
  for (const InputFile& file : files) {
    open_frequencies(keys, file);
    const io::ArrayPointer track =
        open_positions(keys.positions, keys, file, "input.positions").array;
    positions.add(track, *track, "input.positions");
    const auto add_vector = [&](Joined& to, const std::optional<DatasetName>& name,
                                std::string_view key) {
      if (name)
        to.add(io::open_vector(file.locate(*name), real_layout(keys, file), key), *track, key);
    };
    add_vector(references, keys.reference_range, "input.reference_range");
    add_vector(ranges, keys.range_correction, "input.range_correction");
    add_vector(phases, keys.phase_correction, "input.phase_correction");
    if (!keys.receiver_positions.empty()) {
      const std::string_view key = "input.receiver_positions";
      receivers.add(open_positions(keys.receiver_positions, keys, file, key).array, *track, key);
    }
    const io::ItemShape item{.shape = {track->shape()[0], std::ssize(frequencies)},
                             .origin = fmt::format("the pulses of {} and the frequencies of {}",
                                                   track->name(), frequency_arrays_.back()->name()),
                             .allow_batch = false};
    const io::Batch batch =
        io::open_batch(file.locate(keys.values), item, keys.axes.layout(file), "input.values");
    samples.add(io::rearranged(batch.items, {{1}, {2}}), *track, "input.values");
  }
  arrays.values = samples.whole();
  arrays.positions = positions.whole();
  arrays.receiver_positions = receivers.whole();
  arrays.reference_range = references.whole();
  arrays.range_correction = ranges.whole();
  arrays.phase_correction = phases.whole();
  open_scene(keys, files.front());
  const io::ArrayPointer heights = arrays.heights;
  const io::ArrayPointer pixels = arrays.pixels;
  for (const InputFile& file : files.subspan(1)) {
    const Shape first_shape = image_shape;
    open_scene(keys, file);
    io::require_shared(heights, std::exchange(arrays.heights, heights), "input.heights");
    io::require_shared(pixels, std::exchange(arrays.pixels, pixels), "input.pixels");
    image_shape = first_shape;
  }
}

void BackprojectInputs::open_frequencies(const BackprojectKeys& keys, const InputFile& file) {
  const io::ArrayPointer array =
      io::open_vector(file.locate(keys.frequencies), real_layout(keys, file), "input.frequencies");
  const std::vector<double> numbers = array->read_all<double>();
  frequency_arrays_.push_back(array);
  if (frequency_arrays_.size() == 1) {
    frequencies = numbers;
    validate_frequencies(frequencies, array->name());
  } else if (numbers != frequencies) {
    const auto index = std::ranges::mismatch(numbers, frequencies).in1 - numbers.begin();
    throw InputError(
        fmt::format("{} differs from {} at index {}; joined files must share their frequencies",
                    array->name(), frequency_arrays_.front()->name(), index));
  }
}

void BackprojectInputs::open_scene(const BackprojectKeys& keys, const InputFile& file) {
  if (!keys.pixels.empty()) {
    const io::Coordinates pixels = open_positions(keys.pixels, keys, file, "input.pixels");
    arrays.pixels = pixels.array;
    image_shape = pixels.stored_shape.empty() ? Shape{1} : pixels.stored_shape;
    if (arrays.pixels->size() == 0) {
      throw InputError(fmt::format("input.pixels, {}, is empty", arrays.pixels->name()));
    }
    return;
  }
  image_shape = {arrays.grid.y.count, arrays.grid.x.count};
  if (!keys.heights) return;
  const io::ItemShape item{.shape = image_shape,
                           .origin = "the image, [y.count, x.count]",
                           .allow_batch = false,
                           .must_be_real = true};
  const io::Batch heights =
      io::open_batch({file.locate(*keys.heights)}, item, real_layout(keys, file), "input.heights");
  arrays.heights = io::rearranged(heights.array, {{1}});
}

PulseNumbers BackprojectInputs::read_pulses(run::Range pulses) const {
  return {pulses.first,
          pulse_count(),
          read_range(arrays.positions, pulses),
          read_range(arrays.receiver_positions, pulses),
          read_range(arrays.reference_range, pulses),
          read_range(arrays.range_correction, pulses),
          read_range(arrays.phase_correction, pulses)};
}

PixelNumbers BackprojectInputs::read_pixels(run::Range pixels) const {
  return {pixels, arrays.grid, columns(), read_range(arrays.heights, pixels),
          read_range(arrays.pixels, pixels)};
}

ArrayNames BackprojectInputs::names() const {
  const auto name = [](const io::ArrayPointer& array) { return array ? array->name() : ""; };
  return {name(arrays.pixels),           name(arrays.heights),
          name(arrays.positions),        name(arrays.receiver_positions),
          name(arrays.reference_range),  name(arrays.range_correction),
          name(arrays.phase_correction), "backprojection.skip_invalid = true"};
}

std::vector<io::ArrayPointer> BackprojectInputs::all_arrays() const {
  std::vector<io::ArrayPointer> all = frequency_arrays_;
  all.insert(all.end(),
             {arrays.values, arrays.positions, arrays.receiver_positions, arrays.reference_range,
              arrays.range_correction, arrays.phase_correction, arrays.heights, arrays.pixels});
  std::erase(all, nullptr);
  return all;
}

}  // namespace nufft::sar
