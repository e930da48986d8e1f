// The task predict. Its terms are the pixels of a model, and its outputs the observation's samples,
// which go in pieces of whole rows.

#include <fmt/format.h>

#include <algorithm>

#include "fields/radio/library/sky_operator.hpp"
#include "fields/radio/tasks.hpp"
#include "fields/radio/visibilities.hpp"
#include "io/finite.hpp"
#include "io/fits_file.hpp"
#include "io/hdf5_writer.hpp"
#include "operator/precision.hpp"

namespace nufft::radio {
namespace {

using run::Piece;

/// Of all rows, since flagged ones are predicted too.
Reach reach_of_field(const Observation& observation) {
  const ObservationInfo& info = observation.info();
  std::vector<double> highest;
  highest.reserve(info.windows.size());
  for (const auto& window : info.windows)
    highest.push_back(window.empty() ? 0 : std::ranges::max(window));
  Reach reach;
  observation.for_each_block(
      {0, info.rows}, {0, info.channels()}, false, [&](const RowBlock& block) {
        for (std::int64_t row = 0; row < block.rows.count; ++row) {
          if (block.windows[row] != RowBlock::other_field)
            reach.include({&block.uvw[3 * row], 3}, highest[block.windows[row]]);
        }
      });
  return reach;
}

class PredictTask final : public run::Task {
 public:
  PredictTask(std::unique_ptr<Observation> observation, io::ArrayPointer image, double pixel,
              const Accuracy& accuracy)
      : observation_(std::move(observation)),
        image_(std::move(image)),
        channels_(observation_->info().channels()),
        planner_({image_->shape()[0], image_->shape()[1], pixel}, reach_of_field(*observation_),
                 accuracy.tolerance) {
    const ObservationInfo& source = observation_->info();
    info_.direction = Direction::forward;
    info_.output_shape = {source.rows, channels_};
    info_.terms = image_->size();
    info_.is_double =
        accuracy.is_double(image_->fits_single(), [&] { return planner_.keeps_tolerance(false); });
    info_.tolerance = accuracy.tolerance;
    info_.splits_outputs = info_.cuts_repeat_work = true;
    info_.multiple.outputs = channels_;
    info_.extras = {{"/uvw", {source.rows, 3}}};
    if (source.windows.size() > 1) info_.extras.push_back({"/window", {source.rows}});
    info_.description =
        fmt::format("{} pixels of {} to {} rows of {} channel(s)", format_shape(image_->shape()),
                    format_angle(pixel), source.rows, channels_);
    info_.advice_on_memory = "make the image smaller";
    info_.files = source.files;
    info_.files.insert(info_.files.end(), image_->files().begin(), image_->files().end());
    info_.notes = image_->notes();
  }

  [[nodiscard]] const run::TaskInfo& info() const override { return info_; }
  void warn(std::string warning) { info_.warnings.push_back(std::move(warning)); }

  [[nodiscard]] run::Method plan(const run::Setting& setting) const override {
    const Load load = load_of(setting);
    run::Method method = describe_method(design_for(planner_, info_.is_double, load, setting),
                                         info_.is_double, load, setting.hardware);
    method.geometry_bytes =
        static_cast<double>(60 * load.rows + (info_.is_double ? 8 : 4) * load.samples());
    return method;
  }

  /// The weights only mark the samples that exist: not those of other fields, or past the end of a
  /// narrow window.
  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const Piece& piece, const run::Geometry* /*previous*/) const override {
    const ObservationInfo& source = observation_->info();
    auto samples = std::make_shared<PieceSamples>();
    samples->channels = channels_;
    samples->frequencies = source.frequencies();
    with_precision(info_.is_double, [&]<typename Real>(Real) {
      auto& marks = std::get<std::vector<Real>>(samples->weights);
      marks.reserve(piece.outputs.count);
      observation_->for_each_block(
          rows_of(piece), {0, channels_}, false, [&](const RowBlock& block) {
            samples->uvw.insert(samples->uvw.end(), block.uvw.begin(), block.uvw.end());
            for (const std::int32_t window : block.windows) {
              const std::size_t present = window < 0 ? 0 : source.windows[window].size();
              marks.insert(marks.end(), present, 1);
              marks.insert(marks.end(), channels_ - present, 0);
              if (source.windows.size() > 1) samples->windows.push_back(std::max(window, 0));
            }
          });
      if (std::ranges::count(marks, 0) == 0) marks = std::vector<Real>();
    });
    return samples;
  }

  void read_values(const Piece& /*piece*/, Vectors values) const override {
    io::read_finite(*image_, {{0, 0}, image_->shape()},
                    {.is_double = values.is_double(), .is_complex = true}, values.data(),
                    {"row", "column"});
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(
      Device& device, const run::Setting& setting) const override {
    return make_in_precision<SkyOperator>(
        info_.is_double, device, design_for(planner_, info_.is_double, load_of(setting), setting));
  }
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* /*previous*/) const override {
    static_cast<const PieceSamples&>(geometry).hand_to(target);
  }

  void complete_result(Operator& /*model*/, const run::Geometry& geometry, const Piece& piece,
                       Vectors /*result*/, run::Outcome& outcome) const override {
    const auto& samples = static_cast<const PieceSamples&>(geometry);
    const std::int64_t first = rows_of(piece).first;
    outcome.extras.push_back({"/uvw", 3 * first, samples.uvw});
    if (!samples.windows.empty())
      outcome.extras.push_back(
          {"/window", first, {samples.windows.begin(), samples.windows.end()}});
  }

  void add_datasets(const std::filesystem::path& file) const override {
    const ObservationInfo& source = observation_->info();
    const std::int64_t windows = std::ssize(source.windows);
    io::Hdf5Writer writer(file, false);
    writer.write(io::NamedArray::of("/frequency",
                                    windows > 1 ? Shape{windows, channels_} : Shape{channels_},
                                    source.frequencies()));
    writer.close();
  }

 private:
  [[nodiscard]] Range rows_of(const Piece& piece) const {
    return {piece.outputs.first / channels_, piece.outputs.count / channels_};
  }
  [[nodiscard]] Load load_of(const run::Setting& setting) const {
    return {setting.piece.outputs / channels_, channels_};
  }

  std::unique_ptr<Observation> observation_;
  io::ArrayPointer image_;
  std::int64_t channels_;
  Planner planner_;
  run::TaskInfo info_;
};

/// Where the model is FITS, its header may contradict the config.
std::vector<std::string> compare_header(const io::DatasetPath& model, const Shape& shape,
                                        double pixel, const std::optional<Target>& target) {
  if (&io::format_of(model.file) != &io::fits_format) return {};
  io::FitsFile file(model.file);
  if (model.dataset.size() < 2 || !file.go_to(model.dataset.substr(1))) file.go_to(0);
  std::vector<std::string> warnings;
  if (const auto unit = file.text("BUNIT"); unit == "Jy/beam" || unit == "JY/BEAM") {
    warnings.push_back(fmt::format(
        "{} is in Jy per beam, but a model is in Jy per pixel, as the extension /MODEL of clean is",
        io::to_string(model)));
  }
  const double stated = file.number("CDELT2").value_or(0) * std::numbers::pi / 180;
  if (stated > 0 && std::fabs(stated / pixel - 1) > 1e-6) {
    warnings.push_back(fmt::format("{} has pixels of {}, but image.pixel is {}",
                                   io::to_string(model), format_angle(stated),
                                   format_angle(pixel)));
  }
  const double degrees = pixel * 180 / std::numbers::pi;
  const auto expect = [&](const char* key, double assumed, double margin) {
    const double number = file.number(key).value_or(assumed);
    if (std::fabs(std::remainder(number - assumed, key == std::string("CRVAL1") ? 360 : 1e300)) <=
        margin)
      return;
    warnings.push_back(
        fmt::format("{} has {} = {:.9g}, but is taken to have {:.9g}; regrid it first",
                    io::to_string(model), key, number, assumed));
  };
  if (stated <= 0) expect("CDELT2", degrees, 0);
  const double step = stated > 0 ? stated * 180 / std::numbers::pi : degrees;
  expect("CDELT1", -step, 1e-6 * step);
  for (const int axis : {0, 1}) {
    const std::int64_t centre = shape[1 - axis] / 2 + 1;
    expect(axis == 0 ? "CRPIX1" : "CRPIX2", static_cast<double>(centre), 1e-3);
  }
  if (target) {
    expect("CRVAL1", target->centre.right_ascension, degrees / 10);
    expect("CRVAL2", target->centre.declination, degrees / 10);
  }
  return warnings;
}

run::TaskOpener read_predict(Config& config) {
  const InputKeys input = InputKeys::read(config, false);
  const DatasetName model = read_image_name(config, "input.values");
  const double pixel = read_pixel(config);
  const auto sky =
      config.has("image.size") ? std::optional(read_size(config, pixel)) : std::nullopt;
  return [=, accuracy = Accuracy::read(config)](std::span<const InputFile> files) {
    const io::DatasetPath path = files.front().locate(model);
    const io::ArrayPointer image = open_image(path, "input.values");
    if (sky && image->shape() != Shape{sky->rows, sky->columns}) {
      throw InputError(fmt::format("{} has the shape {}, but image.size is [{}, {}]", image->name(),
                                   format_shape(image->shape()), sky->rows, sky->columns));
    }
    std::unique_ptr<Observation> observation = input.open(files);
    auto warnings = compare_header(path, image->shape(), pixel, observation->info().target);
    auto task = std::make_unique<PredictTask>(std::move(observation), image, pixel, accuracy);
    for (std::string& warning : warnings) task->warn(std::move(warning));
    return task;
  };
}

}  // namespace

run::TaskKind predict_task() { return {"predict", read_predict, predict_keys}; }

std::unique_ptr<run::Task> make_predict_task(std::unique_ptr<Observation> observation,
                                             io::ArrayPointer image, double pixel,
                                             const Accuracy& accuracy) {
  return std::make_unique<PredictTask>(std::move(observation), std::move(image), pixel, accuracy);
}

}  // namespace nufft::radio
