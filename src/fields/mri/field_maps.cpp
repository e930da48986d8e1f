#include "fields/mri/field_maps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/mri/ismrmrd/details.hpp"
#include "io/axes.hpp"
#include "io/finite.hpp"
#include "io/formats.hpp"

namespace nufft::mri {
namespace {

/// Of an array of rows. A .cfl file can hold only complex numbers, so those are taken where their
/// imaginary parts are 0.
std::vector<double> read_real(const io::Array& array, std::int64_t row) {
  const io::Block block{{row, 0}, {1, array.shape()[1]}};
  std::vector<double> numbers(block.size() * (array.is_complex() ? 2 : 1));
  io::read_finite(array, block, {.is_double = true, .is_complex = array.is_complex()},
                  numbers.data(), {"item", "index"});
  if (!array.is_complex()) return numbers;
  for (std::int64_t index = 0; index < block.size(); ++index) {
    if (numbers[2 * index + 1] != 0) {
      throw InputError(fmt::format("{} must be real, but has an imaginary part at index {}",
                                   array.name(), index));
    }
    numbers[index] = numbers[2 * index];
  }
  numbers.resize(block.size());
  return numbers;
}

Interval range_of(const io::Array& array) {
  Interval all;
  for (std::int64_t row = 0; row < array.shape()[0]; ++row) {
    const Interval own = Interval::of(read_real(array, row), "");
    all = row == 0 ? own : Interval{std::min(all.least, own.least), std::max(all.most, own.most)};
  }
  return all;
}

io::ArrayPointer times_of_records(const io::Inputs& inputs) {
  const ScanDetails* details = ScanDetails::of(inputs.details);
  if (details == nullptr || !details->times) {
    throw InputError(fmt::format("input.field_map needs input.times, as {} stores no sample times",
                                 inputs.values->name()));
  }
  if (inputs.sets() > 1) return details->times;
  const std::vector<double> first = read_real(*details->times, 0);
  for (std::int64_t group = 1; group < details->times->shape()[0]; ++group) {
    if (read_real(*details->times, group) != first)
      throw InputError(inputs.values->name() +
                       " has images with the same points but other sample times; give input.times");
  }
  return io::rearranged(details->times, {{}, {1}});
}

/// In the shape of the points, with or without their sets, or of the points' last axis.
io::ArrayPointer open_times(const io::DatasetPath& path, const io::Inputs& inputs) {
  if (io::holds_records(path)) return times_of_records(inputs);
  const io::ArrayPointer stored = io::squeezed(io::open_array(path));
  const io::Axes all = io::all_axes_but(stored->rank(), std::nullopt);
  Shape points = io::without_ones(inputs.point_shape);
  if (const ScanDetails* details = ScanDetails::of(inputs.details);
      details != nullptr && points.size() == 1)
    points = io::without_ones(details->record_shape);
  const Shape& shape = stored->shape();
  const auto is_one_set = [&](const Shape& axes) {
    return axes == points || axes == Shape{inputs.point_count()};
  };
  if (stored->size() == 1 || is_one_set(shape) ||
      (shape.size() == 1 && !points.empty() && shape[0] == points.back()))
    return io::rearranged(stored, {{}, all});
  if (shape.size() > 1 && shape[0] == inputs.sets() && is_one_set({shape.begin() + 1, shape.end()}))
    return io::rearranged(stored, {{0}, {all.begin() + 1, all.end()}});
  // Points that are stored as one list show no readouts.
  if (shape.size() == 1 && points.size() == 1 && shape[0] > 0 && points[0] % shape[0] == 0)
    return io::rearranged(stored, {{}, all});
  throw InputError(fmt::format(
      "input.times, {} {}, must have the shape {} of the points, or the length of their last axis",
      stored->name(), format_shape(shape), format_shape(points)));
}

}  // namespace

std::optional<FieldMapKeys> FieldMapKeys::read(Config& config) {
  if (!config.has("input.field_map")) {
    if (config.has("input.times")) config.fail("input.times", "needs input.field_map");
    return std::nullopt;
  }
  return FieldMapKeys{config.dataset("input.field_map"), config.optional_dataset("input.times")};
}

FieldMaps::FieldMaps(const FieldMapKeys& keys, std::span<const InputFile> files,
                     const io::Inputs& inputs, const Options& options, const Shape& batch,
                     bool has_frames) {
  if (files.size() > 1) throw InputError("input.field_map cannot be used with input.join");
  const io::DatasetPath path = io::view_as(files.front().locate(keys.field_map), io::Role::images,
                                           static_cast<int>(options.modes.size()));
  const io::Batch maps = io::open_batch(
      {path}, {.shape = options.modes, .origin = "transform.modes", .prefer_last = true}, {},
      "input.field_map");
  maps_ = maps.array;
  sharing_ = Sharing::matching(io::without_ones(maps.batch_shape), batch, inputs, has_frames,
                               "input.field_map, " + maps_->name() + ",");
  times_ =
      keys.times ? open_times(files.front().locate(*keys.times), inputs) : times_of_records(inputs);
  choose_segments(options.tolerance);
}

FieldMaps::FieldMaps(io::ArrayPointer maps, io::ArrayPointer times, Sharing sharing,
                     double tolerance)
    : maps_(std::move(maps)), times_(std::move(times)), sharing_(std::move(sharing)) {
  choose_segments(tolerance);
}

void FieldMaps::choose_segments(double tolerance) {
  hertz_ = range_of(*maps_);
  seconds_ = range_of(*times_);
  segmentation_ = std::make_shared<Segmentation>(hertz_, seconds_, segments_share * tolerance);
}

void FieldMaps::describe(run::TaskInfo& info) const {
  for (const io::ArrayPointer& array : {maps_, times_}) {
    for (const auto& file : array->files()) {
      if (std::ranges::count(info.files, file) == 0) info.files.push_back(file);
    }
  }
  info.geometry_per_item |= differ_by_item();
  info.notes.push_back(fmt::format(
      "off-resonance of {:.4g} to {:.4g} Hz, from {:.4g} to {:.4g} ms, takes {} segments",
      hertz_.least, hertz_.most, 1e3 * seconds_.least, 1e3 * seconds_.most,
      segmentation_->segments()));
}

void FieldMaps::measure(std::int64_t items, std::int64_t sets, EncodingSize& size) const {
  size.segments = segmentation_->segments();
  size.field_maps = differ_by_item() ? items : 1;
  size.times = times_->shape()[1] * (times_->shape()[0] > 1 ? sets : 1);
}

std::shared_ptr<const OffResonance> FieldMaps::read(const run::Range& items,
                                                    const run::Range& sets) const {
  auto result = std::make_shared<OffResonance>(OffResonance{segmentation_, {}, {}});
  const auto append = [](std::vector<double>& to, const std::vector<double>& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  const std::int64_t maps = sharing_.use_of(items).sets.size() > 1 ? items.count : 1;
  for (std::int64_t item = items.first; item < items.first + maps; ++item)
    append(result->field_maps, read_real(*maps_, sharing_.set_of(item)));
  const run::Range rows = times_->shape()[0] > 1 ? sets : run::Range{0, 1};
  for (std::int64_t row = rows.first; row < rows.end(); ++row)
    append(result->times, read_real(*times_, row));
  return result;
}

}  // namespace nufft::mri
