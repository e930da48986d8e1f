#include "fields/mri/preparation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/mri/ismrmrd/details.hpp"
#include "io/axes.hpp"

namespace nufft::mri {
namespace {

/// From [images coils, length] to [images virtual coils, length].
class MixedArray final : public io::Array {
 public:
  MixedArray(io::ArrayPointer source, Matrix<double> matrix)
      : Array(mixed_info(*source, matrix)),
        source_(std::move(source)),
        matrix_(std::move(matrix)) {}

 private:
  static io::ArrayInfo mixed_info(const io::Array& source, const Matrix<double>& matrix) {
    io::ArrayInfo info = source.info();
    info.shape[0] = info.shape[0] / matrix.columns * matrix.rows;
    info.chunk[0] = divide_up(info.chunk[0], matrix.columns) * matrix.rows;
    info.is_complex = true;
    return info;
  }

  void read_block(const io::Block& block, io::Element element, std::byte* out) const override {
    with_precision(element.is_double, [&]<typename Real>(Real) {
      const std::int64_t end = block.start[0] + block.count[0];
      for (std::int64_t image = block.start[0] / matrix_.rows; image * matrix_.rows < end; ++image)
        read_image(image, block, reinterpret_cast<std::complex<Real>*>(out));
    });
  }

  template <typename Real>
  void read_image(std::int64_t image, const io::Block& block, std::complex<Real>* out) const {
    const std::int64_t run = std::max<std::int64_t>(io::slab_bytes / 8 / matrix_.columns, 1);
    std::vector<std::complex<Real>> coils, mixed;
    for (std::int64_t done = 0; done < block.count[1]; done += run) {
      const std::int64_t count = std::min(run, block.count[1] - done);
      coils.resize(matrix_.columns * count);
      mixed.resize(matrix_.rows * count);
      source_->read({image * matrix_.columns, block.start[1] + done}, {matrix_.columns, count},
                    std::span(coils));
      mix_coils(matrix_, coils.data(), count, mixed.data());
      for (std::int64_t coil = 0; coil < matrix_.rows; ++coil) {
        const std::int64_t row = image * matrix_.rows + coil - block.start[0];
        if (row >= 0 && row < block.count[0])
          std::copy_n(&mixed[coil * count], count, out + row * block.count[1] + done);
      }
    }
  }

  io::ArrayPointer source_;
  Matrix<double> matrix_;
};

/// Points [sets, M, d] with each spoke moved.
class DelayedPoints final : public io::Array {
 public:
  DelayedPoints(io::ArrayPointer source, const Delays& delays, std::int64_t samples)
      : Array(source->info()), source_(std::move(source)), delays_(delays), samples_(samples) {}

 private:
  void read_block(const io::Block& block, io::Element element, std::byte* out) const override {
    with_precision(element.is_double, [&]<typename Real>(Real) {
      auto* next = reinterpret_cast<Real*>(out);
      for (std::int64_t set = 0; set < block.count[0]; ++set)
        next = read_set(block.start[0] + set, block, next);
    });
  }

  template <typename Real>
  Real* read_set(std::int64_t set, const io::Block& block, Real* next) const {
    const std::int64_t dimensions = shape()[2];
    const std::int64_t end = block.start[1] + block.count[1];
    const std::int64_t run = round_up<std::int64_t>(1 << 15, samples_);
    std::vector<double> spokes;
    for (std::int64_t first = block.start[1] / samples_ * samples_; first < end; first += run) {
      const std::int64_t count = std::min(run, round_up(end, samples_) - first);
      spokes.resize(count * dimensions);
      source_->read({set, first, 0}, {1, count, dimensions}, std::span(spokes));
      apply_delays(delays_, samples_, static_cast<int>(dimensions), spokes);
      for (std::int64_t point = std::max(first, block.start[1]);
           point < std::min(end, first + count); ++point)
        next = std::copy_n(&spokes[(point - first) * dimensions + block.start[2]], block.count[2],
                           next);
    }
    return next;
  }

  io::ArrayPointer source_;
  Delays delays_;
  std::int64_t samples_;
};

}  // namespace

PreparationKeys PreparationKeys::read(Config& config) {
  const auto is_on = [&](const char* key) { return config.has(key) && config.flag(key); };
  PreparationKeys keys{.prewhitens = is_on("mri.prewhiten"),
                       .noise = config.optional_dataset("input.noise"),
                       .corrects_delays = is_on("mri.gradient_delay")};
  if (keys.noise && !config.has("mri.prewhiten"))
    config.fail("input.noise", "needs mri.prewhiten = true");
  const std::string key = "mri.virtual_coils";
  if (config.has(key) && !config.is_text(key)) {
    keys.virtual_coils = config.integer(key, 1, 1 << 16);
  } else if (config.has(key) && config.text(key) != "all") {
    config.fail(key, R"(must be a number, or "all")");
  }
  return keys;
}

std::int64_t coils_of(const io::Inputs& inputs) {
  return inputs.batch_shape.empty() ? 1 : inputs.batch_shape.back();
}

std::vector<SampleSource> sample_sources(const io::Inputs& inputs, const Indices& images) {
  const std::int64_t coils = coils_of(inputs);
  std::vector<SampleSource> sources;
  std::int64_t last_set = -1;
  for (const std::int64_t image : images) {
    const std::int64_t set = image * coils / (inputs.items() / inputs.sets());
    if (std::exchange(last_set, set) == set) continue;
    SampleSource& source = sources.emplace_back();
    source.count = inputs.point_count();
    source.read_points = [set, points = inputs.points](std::int64_t first, std::int64_t count,
                                                       double* to) {
      points->read({set, first, 0}, {1, count, points->shape()[2]},
                   std::span(to, count * points->shape()[2]));
    };
    source.read_values = [=, values = inputs.values](std::int64_t first, std::int64_t count,
                                                     std::complex<float>* to) {
      values->read({image * coils, first}, {coils, count}, std::span(to, coils * count));
    };
    if (!inputs.weights) continue;
    source.read_weights = [set, weights = inputs.weights](std::int64_t first, std::int64_t count,
                                                          double* to) {
      weights->read({set, first}, {1, count}, std::span(to, count));
    };
  }
  return sources;
}

Preparation::Preparation(const PreparationKeys& keys, const InputFile& file,
                         const io::Inputs& inputs, const Options& options, const Sharing& places) {
  if (inputs.values->size() == 0) return;
  if (keys.prewhitens) whiten(keys, file, inputs);
  if (keys.virtual_coils > 0) compress(keys.virtual_coils, inputs);
  if (keys.corrects_delays) find_delays(inputs, options, places);
}

void Preparation::whiten(const PreparationKeys& keys, const InputFile& file,
                         const io::Inputs& inputs) {
  const std::int64_t coils = coils_of(inputs);
  CoilCovariance noise(coils);
  const ScanDetails* details = ScanDetails::of(inputs.details);
  if (keys.noise) {
    const io::ArrayPointer stored = io::squeezed(io::open_array(file.locate(*keys.noise)));
    if (coils > 1 && (stored->rank() < 2 || stored->shape().front() != coils)) {
      throw InputError(
          fmt::format("input.noise, {} {}, must be [coils, samples...] for the {} coils",
                      stored->name(), format_shape(stored->shape()), coils));
    }
    noise.add(stored->read_all<std::complex<double>>());
    files_ = stored->files();
  } else if (details != nullptr && details->noise_samples > 0) {
    details->add_noise(noise);
  } else {
    throw InputError(
        fmt::format("mri.prewhiten needs noise scans, and {} has none of its {} channels; name "
                    "some in input.noise",
                    inputs.values->name(), coils));
  }
  mixing_ = CoilMixing::whitening(noise);
  notes_.push_back(fmt::format("the coils are prewhitened by {} noise samples", noise.samples()));
}

/// From runs of samples that are spread over the images, and over each image's points.
void Preparation::compress(std::int64_t count, const io::Inputs& inputs) {
  const std::int64_t coils = coils_of(inputs);
  if (count > coils) {
    throw InputError(fmt::format("mri.virtual_coils is {}, but {} has {} coils", count,
                                 inputs.values->name(), coils));
  }
  constexpr std::int64_t most_runs = 32;
  const std::int64_t images = inputs.items() / coils;
  const std::int64_t points = inputs.point_count();
  const std::int64_t run = std::min<std::int64_t>(points, 2048);
  const std::int64_t runs_per_image = divide_up(points, run);
  const std::int64_t all_runs = images * runs_per_image;
  CoilCovariance signal(coils);
  std::vector<std::complex<double>> values;
  std::vector<double> weights;
  for (std::int64_t draw = 0; draw < std::min(most_runs, all_runs); ++draw) {
    const std::int64_t chosen = (2 * draw + 1) * all_runs / (2 * std::min(most_runs, all_runs));
    const std::int64_t image = chosen / runs_per_image;
    const std::int64_t first = chosen % runs_per_image * run;
    const std::int64_t length = std::min(run, points - first);
    values.resize(coils * length);
    inputs.values->read({image * coils, first}, {coils, length}, std::span(values));
    weights.assign(length, 1);
    if (inputs.weights)
      inputs.weights->read({image * inputs.sets() / images, first}, {1, length},
                           std::span(weights));
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (weights[index % length] == 0) values[index] = 0;
    }
    signal.add(values);
  }
  mixing_ = mixing_.value_or(CoilMixing::identity(coils)).compressed(signal, count);
  notes_.push_back(fmt::format("{} coils are compressed to {}, which keep {:.2f}% of the energy",
                               coils, count, 100 * mixing_->kept_energy));
}

/// From the middle slice, which is the likeliest to hold the object.
void Preparation::find_delays(const io::Inputs& inputs, const Options& options,
                              const Sharing& places) {
  const ScanDetails* details = ScanDetails::of(inputs.details);
  spoke_samples_ = (details != nullptr && inputs.point_shape.size() == 1 ? details->record_shape
                                                                         : inputs.point_shape)
                       .back();
  const auto host = open_device({.backend = Backend::cpu});
  const Delays& delays = delays_.emplace(
      estimate_delays(*host, sample_sources(inputs, places.items_of(places.count() / 2)),
                      spoke_samples_, coils_of(inputs), options));
  std::vector<std::string> parts;
  for (int row = 0; row < inputs.dimensions(); ++row) {
    for (int column = row; column < inputs.dimensions(); ++column)
      parts.push_back(fmt::format("{}{} {:.3f}", "xyz"[row], "xyz"[column], delays[row][column]));
  }
  notes_.push_back(fmt::format("the spokes are corrected for gradient delays of {} samples",
                               fmt::join(parts, ", ")));
}

io::Inputs Preparation::applied_to(io::Inputs inputs) const {
  if (delays_ && inputs.point_count() % spoke_samples_ == 0)
    inputs.points = std::make_shared<DelayedPoints>(inputs.points, *delays_, spoke_samples_);
  if (!mixing_) return inputs;
  inputs.values = std::make_shared<MixedArray>(inputs.values, mixing_->forward);
  if (inputs.coil_maps)
    inputs.coil_maps = std::make_shared<MixedArray>(inputs.coil_maps, mixing_->forward);
  if (!inputs.batch_shape.empty()) inputs.batch_shape.back() = mixing_->forward.rows;
  return inputs;
}

void Preparation::describe(run::TaskInfo& info) const {
  info.notes.insert(info.notes.end(), notes_.begin(), notes_.end());
  for (const auto& file : files_) {
    if (std::ranges::count(info.files, file) == 0) info.files.push_back(file);
  }
}

}  // namespace nufft::mri
