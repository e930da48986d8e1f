// The tasks dirty-image and clean. Their terms are the observation's rows, their outputs the
// pixels, and their items the images of a cube.

#include <fmt/format.h>

#include <algorithm>

#include "config/solver_keys.hpp"
#include "fields/radio/clean_procedure.hpp"
#include "fields/radio/library/sky_operator.hpp"
#include "fields/radio/sky_image.hpp"
#include "fields/radio/tasks.hpp"
#include "fields/radio/visibilities.hpp"
#include "io/finite.hpp"
#include "operator/precision.hpp"
#include "run/penalised.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/proximal_gradient.hpp"

namespace nufft::radio {
namespace {

using run::Piece;

/// What `[solver]` asks of dirty-image: a model of the sky that fits the visibilities.
struct Fit {
  SolverOptions solver;
  PenaltyOptions penalty;
  [[nodiscard]] bool is_proximal() const { return penalty.penalty != Penalty::tikhonov; }
};

class ImageTask final : public run::Task {
 public:
  ImageTask(std::unique_ptr<Observation> observation, const ImageKeys& keys, bool has_point_spread,
            std::optional<CleanOptions> clean, std::optional<Fit> fit = {})
      : visibilities_(std::move(observation), keys),
        planner_(keys.sky, visibilities_.surveyed().reach, keys.accuracy.tolerance),
        clean_(std::move(clean)),
        fit_(fit),
        image_{keys,
               visibilities_.info().target,
               visibilities_.info().telescope,
               visibilities_.image_frequencies(),
               has_point_spread,
               clean_.has_value(),
               fit_.has_value()} {
    if (keys.is_cube) info_.batch_shape = {std::ssize(image_.frequencies)};
    info_.output_shape = {keys.sky.rows, keys.sky.columns};
    info_.terms = visibilities_.info().rows;
    info_.values_per_term = visibilities_.channels();
    info_.is_double = keys.accuracy.is_double(visibilities_.info().fits_single,
                                              [&] { return planner_.keeps_tolerance(false); });
    info_.is_real = info_.cuts_repeat_work = true;
    info_.tolerance = keys.accuracy.tolerance;
    info_.has_procedure = clean_.has_value();
    info_.splits_terms = !fit_;
    info_.geometry_per_item = keys.is_cube;
    if (fit_ && fit_->is_proximal()) run::add_objective(info_, fit_->solver);
    if (fit_ && !fit_->is_proximal()) info_.invert(fit_->solver);
    list_extras();
    describe();
  }

  [[nodiscard]] const run::TaskInfo& info() const override { return info_; }
  void add_files(std::span<const std::filesystem::path> files) {
    info_.files.insert(info_.files.end(), files.begin(), files.end());
  }

  [[nodiscard]] run::Method plan(const run::Setting& setting) const override {
    const Load load = load_of(setting);
    run::Method method = describe_method(design(setting), info_.is_double, load, setting.hardware);
    method.device_bytes += procedure_bytes(setting);
    const double real_bytes = info_.is_double ? 8 : 4;
    // CLEAN's four images, and three of them again in double for the result file.
    const double clean_bytes =
        clean_ ? (6 * real_bytes + 24) * static_cast<double>(sky().pixels()) : 0;
    method.geometry_bytes = 28 * static_cast<double>(load.rows) +
                            static_cast<double>(setting.piece.items) *
                                (real_bytes * static_cast<double>(load.samples()) + clean_bytes +
                                 WeightGrid::bytes(sky(), image_.keys.weighting));
    if (rereads(setting)) {
      // Its weights and values on the host, shared among the two geometries that are counted.
      method.geometry_bytes += 14 * static_cast<double>(load.rows) +
                               1.5 * real_bytes * static_cast<double>(load.samples());
      method.notes.emplace_back(
          "the visibilities exceed memory, so each major cycle reads them again");
    }
    return method;
  }

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const Piece& piece, const run::Geometry* /*previous*/) const override {
    return visibilities_.read_samples(piece.items, piece.terms, info_.is_double);
  }
  void read_values(const Piece& piece, Vectors values) const override {
    visibilities_.read_values(piece.items, piece.terms, values);
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(
      Device& device, const run::Setting& setting) const override {
    return make_in_precision<SkyOperator>(info_.is_double, device, design(setting));
  }
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* /*previous*/) const override {
    static_cast<const PieceSamples&>(geometry).hand_to(target);
  }
  [[nodiscard]] std::unique_ptr<run::Procedure> make_procedure(Device& device) const override {
    if (fit_ && !fit_->is_proximal()) return Task::make_procedure(device);
    if (fit_) return run::make_penalised(info_.output_shape, fit_->solver, fit_->penalty);
    return make_clean_procedure(visibilities_, clean_.value_or(CleanOptions{}));
  }

  void complete_result(Operator& model, const run::Geometry& /*geometry*/, const Piece& piece,
                       Vectors result, run::Outcome& /*outcome*/) const override {
    if (info_.imaginary_parts.empty()) return;
    visit_as<SkyOperator>(model, [&]<typename Real>(SkyOperator<Real>& sky_operator) {
      sky_operator.add_point_spread(result.as<Real>(), piece.items.count);
    });
  }
  void add_datasets(const std::filesystem::path& file) const override {
    add_descriptions(image_, file);
  }
  [[nodiscard]] std::vector<std::string> findings(const io::DatasetPath& result) const override {
    return measure_sky(image_, result);
  }
  void convert(const run::Conversion& conversion) const override { write_fits(image_, conversion); }
  [[nodiscard]] std::optional<io::Picture<std::uint8_t>> draw(
      const io::DatasetPath& result) const override {
    return draw_sky(image_, result);
  }

 private:
  [[nodiscard]] const SkyGrid& sky() const { return image_.keys.sky; }
  [[nodiscard]] Load load_of(const run::Setting& setting) const {
    return {setting.piece.terms, info_.values_per_term};
  }
  [[nodiscard]] double procedure_bytes(const run::Setting& setting) const {
    const std::int64_t samples = load_of(setting).samples();
    if (fit_) {
      const auto images = static_cast<double>(setting.piece.items);
      const auto image_bytes = static_cast<double>(sky().pixels() * info_.complex_bytes());
      return images * static_cast<double>(samples * info_.complex_bytes()) +
             (fit_->is_proximal() ? proximal_bytes(images, image_bytes)
                                  : solver_bytes(fit_->solver, images, image_bytes));
    }
    if (!clean_) return 0;
    return clean_bytes(sky(), samples, info_.is_double) +
           (rereads(setting) ? static_cast<double>(samples * info_.complex_bytes()) : 0);
  }
  /// Whether CLEAN reads further pieces beside the one that it is given.
  [[nodiscard]] bool rereads(const run::Setting& setting) const {
    return clean_ && setting.piece.terms < info_.terms;
  }
  [[nodiscard]] Design design(const run::Setting& setting) const {
    return design_for(planner_, info_.is_double, load_of(setting), setting,
                      procedure_bytes(setting));
  }

  void list_extras() {
    Shape shape = info_.batch_shape;
    shape.insert(shape.end(), {sky().rows, sky().columns});
    if (image_.has_point_spread) info_.extras.push_back({"/psf", shape});
    if (clean_) info_.extras.insert(info_.extras.end(), {{"/model", shape}, {"/residual", shape}});
    if (!clean_ && image_.has_point_spread) info_.imaginary_parts = "/psf";
  }

  void describe() {
    const ObservationInfo& source = visibilities_.info();
    const Survey& found = visibilities_.surveyed();
    const auto from_centre = [&](std::int64_t size) {
      const std::int64_t pixels = size / 2;
      return static_cast<double>(pixels) * sky().pixel;
    };
    info_.axes = {{"m", "rad", -from_centre(sky().rows), sky().pixel},
                  {"l", "rad", from_centre(sky().columns), -sky().pixel}};
    info_.preview = {.y_upward = true};
    info_.description =
        fmt::format("{} rows of {} channel(s) to {} pixels of {}", source.rows, source.channels(),
                    format_shape(info_.output_shape), format_angle(sky().pixel));
    info_.advice_on_memory = fit_ ? "average the visibilities, which [solver] holds all at once"
                                  : "make the image smaller";
    info_.files = source.files;
    info_.notes = source.notes;
    if (!source.all_targets.empty() && source.target)
      info_.notes.push_back(
          fmt::format("field {}, Stokes {}", radio::describe(*source.target), image_.keys.stokes));
    if (!source.target)
      info_.notes.emplace_back("without input.phase_centre, a FITS image is centred on 0, 0");
    if (found.used < found.all) {
      info_.notes.push_back(fmt::format(
          "{} of {} samples are left out: flagged, autocorrelations, or of no weight above 0",
          found.all - found.used, found.all));
    }
    if (found.reach.along_axis * sky().pixel > 0.5) {
      info_.warnings.push_back(fmt::format(
          "the longest baselines need pixels of at most {}; with these, {}",
          format_angle(0.5 / found.reach.along_axis),
          image_.keys.weighting == Weighting::natural ? "sources between pixels are missed"
                                                      : "those baselines get no weight"));
    }
    if (std::ranges::max(source.frequencies()) < 1e5)
      info_.warnings.emplace_back("every frequency is below 100 kHz; frequencies must be in hertz");
  }

  Visibilities visibilities_;
  Planner planner_;
  std::optional<CleanOptions> clean_;
  std::optional<Fit> fit_;
  SkyImage image_;
  run::TaskInfo info_;
};

std::vector<bool> read_mask(const io::Array& mask, const SkyGrid& sky) {
  const Shape shape{sky.rows, sky.columns};
  if (mask.shape() != shape) {
    throw InputError(fmt::format("{} has the shape {}, but clean.mask must have the image's, {}",
                                 mask.name(), format_shape(mask.shape()), format_shape(shape)));
  }
  std::vector<float> levels(sky.pixels());
  io::read_finite(mask, {{0, 0}, shape}, io::Element::of<float>(), levels.data(),
                  {"row", "column"});
  if (std::ranges::count(levels, 0.0F) == sky.pixels())
    throw InputError(
        fmt::format("{} is all 0, so clean.mask leaves nothing to clean", mask.name()));
  return {levels.begin(), levels.end()};
}

std::optional<Fit> read_fit(Config& config) {
  if (!config.has("solver")) return std::nullopt;
  const PenaltyOptions penalty = read_penalty(config);
  if (penalty.couples_frames())
    config.fail("solver.frame_strength", "couples frames, but each sky image is fitted alone");
  return Fit{read_solver(config, penalty), penalty};
}

run::TaskOpener read_dirty_image(Config& config) {
  return [input = InputKeys::read(config, true), keys = ImageKeys::read(config),
          has_point_spread = config.flag("radio.psf", true),
          fit = read_fit(config)](std::span<const InputFile> files) {
    return std::make_unique<ImageTask>(input.open(files), keys, has_point_spread, std::nullopt,
                                       fit);
  };
}

run::TaskOpener read_clean(Config& config) {
  const InputKeys input = InputKeys::read(config, true);
  const ImageKeys keys = ImageKeys::read(config);
  const std::string mask_key = "clean.mask";
  const auto mask_name =
      config.has(mask_key) ? std::optional(read_image_name(config, mask_key)) : std::nullopt;
  return [=, given = read_clean_options(config)](std::span<const InputFile> files) {
    CleanOptions options = given;
    const auto mask = mask_name ? open_image(files.front().locate(*mask_name), mask_key) : nullptr;
    if (mask) options.mask = read_mask(*mask, keys.sky);
    auto task = std::make_unique<ImageTask>(input.open(files), keys, true, std::move(options));
    if (mask) task->add_files(mask->files());
    return task;
  };
}

}  // namespace

run::TaskKind dirty_image_task() {
  return {"dirty-image",
          read_dirty_image,
          run::join_keys({dirty_image_keys, solver_keys, penalty_keys}),
          {&fits_result_format}};
}

run::TaskKind clean_task() { return {"clean", read_clean, clean_keys, {&fits_result_format}}; }

std::unique_ptr<run::Task> make_image_task(std::unique_ptr<Observation> observation,
                                           const ImageKeys& keys, bool has_point_spread,
                                           std::optional<CleanOptions> clean) {
  return std::make_unique<ImageTask>(std::move(observation), keys, has_point_spread,
                                     std::move(clean));
}

}  // namespace nufft::radio
