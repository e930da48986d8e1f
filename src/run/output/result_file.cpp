#include "run/output/result_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "core/build_info.hpp"
#include "io/files.hpp"
#include "io/hdf5_writer.hpp"
#include "nufft/errors.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;

/// DIMENSION_LABELS is the attribute that HDF5's dimension scales, and so h5py, read.
void describe_axes(const io::Hdf5Writer& writer, const ResultDescription& description) {
  if (description.axes.empty()) return;
  std::vector<std::string> labels(description.shape.size() - description.axes.size(), "batch");
  std::vector<std::string> units;
  std::vector<double> starts, steps;
  for (const ResultAxis& axis : description.axes) {
    labels.push_back(axis.name);
    units.push_back(axis.unit);
    starts.push_back(axis.start);
    steps.push_back(axis.step);
  }
  writer.set(description.dataset, "DIMENSION_LABELS", labels);
  writer.set(description.dataset, "axis_unit", units);
  writer.set(description.dataset, "axis_start", starts);
  writer.set(description.dataset, "axis_step", steps);
  if (description.axes.front().wraps) writer.set(description.dataset, "mode_order", "fft");
}

/// Calls `use(block, first)` for the numbers of a file of doubles, a part at a time.
template <typename Use>
void for_each_block(const io::File& numbers, std::int64_t count, Use use) {
  constexpr std::int64_t most = io::slab_bytes / sizeof(double);
  std::vector<double> block;
  for (std::int64_t first = 0; first < count; first += most) {
    block.resize(std::min(most, count - first));
    numbers.read(first * 8, block.data(), std::ssize(block) * 8);
    use(block, first);
  }
}

}  // namespace

double ResultDescription::bytes() const {
  return static_cast<double>(checked_product(shape, "the result")) *
         static_cast<double>(element.bytes());
}

std::int64_t create_result_file(const fs::path& path, const ResultDescription& description) {
  io::Hdf5Writer writer(path, true);
  writer.set("/", "nufft_format", format_version);
  writer.set("/", "nufft_version", std::string(version_text));
  writer.set("/", "config", description.identity.config);
  writer.set("/", "inputs", description.identity.inputs);
  const std::string& name = description.dataset;
  const std::int64_t offset = writer.add_dataset(name, description.shape, description.element);
  writer.set(name, "backend", description.backend);
  writer.set(name, "tolerance", description.tolerance);
  writer.set(name, "ranks", description.ranks);
  describe_axes(writer, description);
  if (const Method& method = description.method; method.gridding) {
    writer.set(name, "width", method.width);
    writer.set(name, "oversampling", method.oversampling);
    writer.set(name, "beta", method.beta);
  }
  writer.close();
  return offset;
}

void set_ranks(const fs::path& path, const std::string& dataset, int ranks) {
  io::Hdf5Writer writer(path, false);
  writer.set(dataset, "ranks", ranks);
  writer.close();
}

void add_extra_dataset(const fs::path& path, const ExtraDataset& extra, const io::File& numbers) {
  const std::int64_t count = checked_product(extra.shape, extra.name);
  const std::int64_t row = extra.shape.empty() ? 1 : extra.shape.back();
  Shape shape = extra.shape;
  std::int64_t kept = row;
  if (extra.trim && count > 0) {
    kept = 0;
    for_each_block(numbers, count, [&](const std::vector<double>& block, std::int64_t index) {
      for (const double number : block) {
        if (!std::isnan(number)) kept = std::max(kept, index % row + 1);
        ++index;
      }
    });
    shape.back() = kept;
  }
  io::Hdf5Writer writer(path, false);
  std::int64_t offset = writer.add_dataset(extra.name, shape, io::Element::of<double>());
  writer.close();

  const io::File file(path, O_WRONLY);
  double last = 0;
  for_each_block(numbers, count, [&](std::vector<double>& block, std::int64_t index) {
    std::int64_t filled = 0;
    for (const double number : block) {
      if (!extra.trim || index % row == 0 || !std::isnan(number)) last = number;
      if (index++ % row < kept) block[filled++] = last;
    }
    file.write(offset, block.data(), filled * 8);
    offset += filled * 8;
  });
}

std::optional<Identity> read_identity(const fs::path& path, const ResultFormat* format) {
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return std::nullopt;
  try {
    if (format != nullptr) return format->read_identity(path);
    const auto lock = io::hdf5_lock();
    const io::Hdf5Handle file = io::open_hdf5_file(path);
    if (!io::has_attribute(file, "nufft_format")) return std::nullopt;
    return Identity{io::text_attribute(file, "config"), io::text_attribute(file, "inputs")};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string make_preview(const fs::path& path, const std::string& dataset, const Task& task) {
  const TaskInfo& info = task.info();
  const int dimensions = std::clamp(static_cast<int>(info.output_shape.size()), 1, 3);
  if (const auto own = task.draw({path, dataset})) return io::encode_png(*own);
  return io::preview_png(io::open_array({path, dataset}), dimensions, info.preview);
}

}  // namespace nufft::run
