// Opens the pulses of a job: from datasets that the config names, or from a CPHD file.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fields/sar/cphd/collection.hpp"
#include "fields/sar/inputs.hpp"
#include "io/compare.hpp"
#include "io/flat_arrays.hpp"
#include "io/views.hpp"

namespace nufft::sar {
namespace {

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

io::ArrayPointer hold_numbers(std::vector<double> numbers, Shape shape, std::string name) {
  const auto held = std::make_shared<const std::vector<double>>(std::move(numbers));
  return io::array_in_memory({held, held->data()},
                             {.name = std::move(name), .shape = std::move(shape)},
                             io::Encoding::of(io::Element::of<double>()));
}

/// A pulse that is not used has the position NaN. A double would round the range to the reference
/// point, so what it loses goes into the range correction, which holds the user's or zeros.
void take_geometry(const cphd::Collection& collection, std::vector<double> corrections,
                   RadarArrays& arrays) {
  const std::int64_t pulses = std::ssize(collection.pulses());
  std::vector<double> transmitters, receivers, ranges;
  bool is_bistatic = false;
  for (const cphd::PulseRecord& pulse : collection.pulses()) {
    const auto& [x, y, z] = pulse.reference_point;
    const ExactPoint point{{x, 0}, {y, 0}, {z, 0}};
    const DoubleDouble path =
        add(exact_distance(pulse.transmitter, point), exact_distance(pulse.receiver, point));
    corrections[ranges.size()] += path.low / 2;
    ranges.push_back(path.high / 2);
    transmitters.insert(transmitters.end(), {pulse.is_used ? pulse.transmitter.x : NAN,
                                             pulse.transmitter.y, pulse.transmitter.z});
    receivers.insert(receivers.end(), {pulse.receiver.x, pulse.receiver.y, pulse.receiver.z});
    is_bistatic = is_bistatic || (pulse.is_used && length(pulse.transmitter - pulse.receiver) > 0);
  }
  const std::string file = collection.metadata().file.string();
  arrays.positions = hold_numbers(std::move(transmitters), {pulses, 3}, "TxPos of " + file);
  if (is_bistatic)
    arrays.receiver_positions =
        hold_numbers(std::move(receivers), {pulses, 3}, "RcvPos of " + file);
  arrays.reference_range = hold_numbers(std::move(ranges), {pulses}, "SRPPos of " + file);
  arrays.range_correction =
      hold_numbers(std::move(corrections), {pulses}, "input.range_correction");
}

}  // namespace

io::Layout real_layout(const RadarKeys& keys, const InputFile& file) {
  io::Layout layout = keys.axes.layout(file);
  layout.complex_axis.reset();
  return layout;
}

/// Where several axes have length 3, the last holds the coordinates, as documented.
io::Coordinates open_positions(const std::vector<DatasetName>& names, const RadarKeys& keys,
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

RadarInputs::RadarInputs(const RadarKeys& keys, std::span<const InputFile> files)
    : arrays{.grid = keys.scene.grid} {
  std::shared_ptr<const cphd::Collection> collection;
  if (keys.reads_cphd) {
    collection = open_cphd(keys, files);
  } else {
    open_datasets(keys, files);
  }
  open_scene(keys, files.front(), collection.get());
  for (const InputFile& file : files.subspan(1)) {
    RadarInputs other(RadarArrays{.grid = keys.scene.grid}, {});
    if (!keys.scene.heights && keys.scene.pixels.empty()) break;
    other.open_scene(keys, file, nullptr);
    io::require_shared(arrays.heights, other.arrays.heights, "input.heights");
    io::require_shared(arrays.pixels, other.arrays.pixels, "input.pixels");
  }
  if (keys.imaging.direction != Direction::forward) return;
  const io::ItemShape item{
      .shape = image_shape, .origin = "the image's pixels", .allow_batch = false};
  const io::Batch image = io::open_batch(files.front().locate(keys.values), item,
                                         keys.axes.layout(files.front()), "input.values");
  arrays.values = io::rearranged(image.array, {{1}});
}

void RadarInputs::open_datasets(const RadarKeys& keys, std::span<const InputFile> files) {
  Joined samples, positions, receivers, references, ranges, phases, bands;
  for (const InputFile& file : files) {
    const io::ArrayPointer track =
        open_positions(keys.positions, keys, file, "input.positions").array;
    if (const io::ArrayPointer band = open_frequencies(keys, file, track->shape()[0]))
      bands.add(band, *track, "input.frequencies");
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
    if (keys.imaging.direction == Direction::forward) continue;
    const io::ItemShape item{.shape = {track->shape()[0], std::ssize(frequencies)},
                             .origin = fmt::format("the pulses of {} and the frequencies of {}",
                                                   track->name(), other_arrays_.back()->name()),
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
  arrays.pulse_frequencies = bands.whole();
}

/// Returns [pulses, frequencies] where the dataset has two long axes, and else null.
io::ArrayPointer RadarInputs::open_frequencies(const RadarKeys& keys, const InputFile& file,
                                               std::int64_t pulses) {
  const io::DatasetPath path = file.locate(keys.frequencies);
  const io::Layout layout = real_layout(keys, file);
  io::ArrayPointer table = io::squeezed(io::open_oriented(path, layout));
  const bool varies =
      table->rank() == 2 && !table->is_complex() && std::ranges::count(table->shape(), pulses) > 0;
  if (varies && table->shape()[0] != pulses) table = io::transposed(table);
  const io::ArrayPointer array =
      varies ? io::rearranged(table, {{1}}) : io::open_vector(path, layout, "input.frequencies");
  const std::vector<double> numbers = array->read_all<double>();
  other_arrays_.push_back(varies ? table : array);
  const io::Array& first = *other_arrays_.front();
  if (other_arrays_.size() == 1) {
    frequencies = numbers;
    validate_frequencies(frequencies, array->name());
  } else if (varies != (first.rank() == 2) ||
             (varies ? numbers.size() != frequencies.size() : numbers != frequencies)) {
    const auto index = std::ranges::mismatch(numbers, frequencies).in1 - numbers.begin();
    throw InputError(
        fmt::format("{} differs from {} at index {}; joined files must share their frequencies",
                    array->name(), first.name(), index));
  }
  return varies ? table : nullptr;
}

std::shared_ptr<const cphd::Collection> RadarInputs::open_cphd(const RadarKeys& keys,
                                                               std::span<const InputFile> files) {
  const InputFile& file = files.front();
  if (&io::format_of(file.path) != &cphd::format) {
    throw InputError(
        fmt::format("{} is not a CPHD file, so the config must name its datasets in input.values, "
                    "input.frequencies and input.positions",
                    file.path.string()));
  }
  if (files.size() > 1)
    throw InputError("input.join cannot join CPHD files, each of which is a whole collection");
  const auto collection =
      std::make_shared<cphd::Collection>(file.path, keys.channel, keys.applies_dwell);
  if (keys.imaging.direction == Direction::adjoint) collection->trim_to_band();
  other_arrays_.push_back(arrays.values = collection->values());
  frequencies = collection->frequencies();
  validate_frequencies(frequencies, "SC0 + n SCSS of " + file.path.string());
  arrays.pulse_frequencies = collection->pulse_frequencies();
  sign = -collection->metadata().phase_sign;
  marked_pulses = std::ranges::count(collection->pulses(), false, &cphd::PulseRecord::is_used);
  notes = collection->notes;
  warnings = collection->warnings;
  if (collection->has_dwell()) {
    arrays.dwell_at = [collection](const Vector3& position) {
      return collection->dwell_at(position);
    };
    if (keys.imaging.options.taper[0] != Taper::none) {
      warnings.emplace_back(
          "the taper over pulses spans the whole collection, and not each pixel's dwell time");
    }
  }

  const auto open_correction = [&](const std::optional<DatasetName>& name, std::string_view key) {
    Joined one;
    if (name)
      one.add(other_arrays_.emplace_back(
                  io::open_vector(file.locate(*name), real_layout(keys, file), key)),
              *arrays.values, key);
    return one.whole();
  };
  arrays.phase_correction = open_correction(keys.phase_correction, "input.phase_correction");
  const io::ArrayPointer ranges = open_correction(keys.range_correction, "input.range_correction");
  take_geometry(
      *collection,
      ranges ? ranges->read_all<double>() : std::vector<double>(collection->pulses().size()),
      arrays);
  return collection;
}

}  // namespace nufft::sar
