#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "fields/sar/library/imager.hpp"
#include "job/backproject_inputs.hpp"
#include "job/finite.hpp"
#include "job/task.hpp"

namespace nufft::job {
namespace {

/// Pulses or pixels whose geometry is read at a time, where no piece says how many.
constexpr std::int64_t survey_step = 1 << 14;
constexpr std::int64_t probed_pulses = 8;

struct BackprojectGeometry : Geometry {
  Range terms;
  std::shared_ptr<const std::vector<Pulse>> pulses;
  std::shared_ptr<const PixelNumbers> pixels;
};

template <typename Real>
class BackprojectWorker : public Worker {
 public:
  BackprojectWorker(Device& device, const sar::Problem& problem, const sar::Design& design,
                    std::int64_t block)
      : device_(&device), imager_(device, problem, design, block) {}

  void set_geometry(const Piece& /*piece*/, std::shared_ptr<const Geometry> geometry) override {
    const auto next = std::static_pointer_cast<const BackprojectGeometry>(std::move(geometry));
    const auto previous = std::exchange(geometry_, nullptr);
    if (!previous || previous->pixels != next->pixels) imager_.set_pixels(next->pixels->part());
    if (!previous || previous->pulses != next->pulses) imager_.set_pulses(*next->pulses);
    geometry_ = next;
  }

  Outcome compute(const Piece& piece, const void* values, void* result) override {
    device_->zero(result, piece.outputs.count * sizeof(Complex));
    imager_.add(0, piece.terms.count, static_cast<const Complex*>(values),
                static_cast<Complex*>(result));
    return {};
  }

 private:
  using Complex = std::complex<Real>;
  Device* device_;
  sar::Imager<Real> imager_;
  std::shared_ptr<const BackprojectGeometry> geometry_;
};

sar::Problem survey_problem(const BackprojectInputs& inputs, const BackprojectionOptions& options) {
  sar::Problem problem{sar::Survey(options.skip_invalid, inputs.names()),
                       sar::Band(inputs.frequencies, options), options};
  const std::int64_t pixels = checked_product(inputs.image_shape, "the image");
  const std::int64_t step = inputs.is_flat() ? pixels : round_up(survey_step, inputs.columns());
  for (std::int64_t first = 0; first < pixels; first += step) {
    problem.survey.add_pixels(inputs.read_pixels({first, std::min(step, pixels - first)}).part());
  }
  for (std::int64_t first = 0; first < inputs.pulse_count(); first += survey_step) {
    const Range pulses{first, std::min(survey_step, inputs.pulse_count() - first)};
    problem.survey.add_pulses(inputs.read_pulses(pulses).part());
  }
  return problem;
}

bool needs_double(const Accuracy& accuracy, const sar::Problem& problem, const io::Array& values) {
  const bool is_double = accuracy.is_double(values.fits_single(), tightest_single_backprojection);
  if (is_double || accuracy.precision != Accuracy::Choice::automatic) return is_double;
  try {
    sar::choose_design(problem.survey, problem.band, problem.options, false, {});
  } catch (const InputError&) {
    return true;  // `width` or `oversampling` has put the tolerance beyond single precision.
  }
  return false;
}

std::vector<std::string> warnings_for(const sar::Problem& problem) {
  const sar::Survey& survey = problem.survey;
  const sar::Band& band = problem.band;
  std::vector<std::string> warnings;
  if (survey.skipped_pulses > 0) {
    warnings.push_back(fmt::format("skipped {} of {} pulses, whose geometry is not finite",
                                   survey.skipped_pulses, survey.pulses));
  }
  if (survey.skipped_pixels > 0) {
    warnings.push_back(
        fmt::format("skipped {} of {} pixels, whose position is not finite; they are 0",
                    survey.skipped_pixels, survey.pixels));
  }
  if (survey.passes(band.unambiguous_range())) {
    warnings.push_back(fmt::format(
        "some pixels lie beyond the unambiguous range of {:.5g} m (half of it on either side of a "
        "reference range), where the image repeats",
        band.unambiguous_range()));
  }
  if (band.highest < 1e3) {
    warnings.push_back(fmt::format("the highest frequency is {:g} Hz; frequencies must be in hertz",
                                   band.highest));
  }
  return warnings;
}

class BackprojectTask : public Task {
 public:
  BackprojectTask(const BackprojectKeys& keys, std::span<const InputFile> files)
      : inputs_(keys, files), problem_(survey_problem(inputs_, keys.options)) {
    layout_.output_shape = inputs_.image_shape;
    layout_.terms = inputs_.pulse_count();
    layout_.values_per_term = problem_.band.size();
    layout_.is_double = needs_double(keys.accuracy, problem_, *inputs_.values);
    layout_.tolerance = keys.options.tolerance;
    layout_.promises_tolerance = keys.options.interpolation == Interpolation::kaiser_bessel;
    layout_.agreement = sar::backend_agreement(keys.options, layout_.is_double);
    layout_.splits_terms = layout_.splits_outputs = layout_.reads_any_terms = true;
    layout_.multiple.outputs = inputs_.columns();
    layout_.chunk = {1, inputs_.values->chunk()[0], inputs_.columns() * pixel_tile(true).rows};
    layout_.preview = PreviewStyle::radar;
    layout_.falling_axes = {keys.grid.y.step < 0, keys.grid.x.step < 0};
    layout_.description = fmt::format("{} pulses of {} frequencies to {} pixels", layout_.terms,
                                      layout_.values_per_term, format_shape(inputs_.image_shape));
    layout_.warnings = warnings_for(problem_);
    const auto add_new = [](auto& list, const auto& more) {
      for (const auto& each : more) {
        if (std::ranges::count(list, each) == 0) list.push_back(each);
      }
    };
    for (const io::ArrayPointer& array : inputs_.arrays()) {
      add_new(layout_.notes, array->notes());
      add_new(layout_.files, array->files());
    }
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  [[nodiscard]] Method plan(const Setting& setting) const override {
    const sar::Design chosen = design(setting);
    const auto pixels = static_cast<double>(setting.piece.outputs);
    Method method{
        .gridding = chosen.gridding,
        .device_bytes = footprint(chosen, setting, setting.hardware).bytes,
        .geometry_bytes =
            static_cast<double>(setting.piece.terms) * (sizeof(Pulse) + 9 * sizeof(double)) +
            pixels * problem_.survey.coordinates_per_pixel * sizeof(double) +
            (chosen.gridding ? 0 : pixels * sizeof(ExactPoint))};
    if (!chosen.gridding) return method;
    method.width = chosen.width;
    method.fine_grid = {chosen.cells};
    method.oversampling = {chosen.oversampling};
    if (chosen.beta != 0) method.beta = {chosen.beta};
    method.predicted_error = chosen.predicted_error;
    method.notes = {fmt::format("range profiles by {}, degree {} in each cell, {}",
                                chosen.period != 0 ? "FFT" : "NUFFT", chosen.terms - 1,
                                chosen.tiled ? "ranges by a cubic per tile" : "exact ranges")};
    return method;
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override {
    const sar::Design chosen = design(setting);
    const std::int64_t block = footprint(chosen, setting, device.hardware()).block;
    if (layout_.is_double) {
      return std::make_unique<BackprojectWorker<double>>(device, problem_, chosen, block);
    }
    return std::make_unique<BackprojectWorker<float>>(device, problem_, chosen, block);
  }

  [[nodiscard]] std::shared_ptr<const Geometry> read_geometry(
      const Piece& piece, const Geometry* previous) const override {
    const auto* known = static_cast<const BackprojectGeometry*>(previous);
    auto geometry = std::make_shared<BackprojectGeometry>();
    geometry->terms = piece.terms;
    geometry->pulses = known != nullptr && known->terms == piece.terms
                           ? known->pulses
                           : std::make_shared<std::vector<Pulse>>(read_pulses(piece.terms));
    geometry->pixels = known != nullptr && known->pixels->range == piece.outputs
                           ? known->pixels
                           : std::make_shared<PixelNumbers>(inputs_.read_pixels(piece.outputs));
    return geometry;
  }

  void read_values(const Piece& piece, void* values) const override {
    read_samples(piece.terms, values, layout_.is_double);
  }

  [[nodiscard]] std::vector<std::complex<double>> exact(
      Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const override {
    if (outputs.empty()) return {};
    sar::Imager<double> imager(device, problem_, {.is_double = true, .gridding = false}, 1);
    imager.set_points(read_points(outputs));
    imager.set_pulses(read_pulses(piece.terms));
    const Buffer<std::complex<double>> values = upload_samples<double>(device, piece.terms);
    const Buffer<std::complex<double>> sums(device, std::ssize(outputs));
    device.zero(sums.data(), sums.bytes());
    imager.add(0, piece.terms.count, values.data(), sums.data());
    return sums.download();
  }

  [[nodiscard]] std::vector<StageSample> intermediates(Device& device, const Setting& setting,
                                                       const Piece& piece) const override {
    const sar::Design chosen = design(setting);
    const Range pulses{piece.terms.first, std::min(piece.terms.count, probed_pulses)};
    if (!chosen.gridding || pulses.count == 0) return {};
    sar::Stages stages = layout_.is_double ? probe<double>(device, chosen, pulses)
                                           : probe<float>(device, chosen, pulses);
    return {{"weighted samples", std::move(stages.weighted), 0},
            {"range profiles", std::move(stages.profiles), stages.bound},
            {"cell polynomials", std::move(stages.coefficients), stages.bound}};
  }

 private:
  template <typename Real>
  [[nodiscard]] sar::Stages probe(Device& device, const sar::Design& chosen, Range pulses) const {
    sar::Imager<Real> imager(device, problem_, chosen, pulses.count);
    imager.set_pulses(read_pulses(pulses));
    return imager.probe(upload_samples<Real>(device, pulses).data());
  }

  [[nodiscard]] sar::Design design(const Setting& setting) const {
    BackprojectionOptions options = problem_.options;
    if (setting.direct) options.compute.backend = Backend::direct;
    return sar::choose_design(problem_.survey, problem_.band, options, layout_.is_double,
                              setting.hardware);
  }

  [[nodiscard]] sar::Footprint footprint(const sar::Design& chosen, const Setting& setting,
                                         const Hardware& hardware) const {
    // A piece of few pulses is better than a large one that leaves room for only a few at a time.
    constexpr std::int64_t least_block = 32;
    return sar::choose_footprint(problem_, chosen, hardware, setting.piece.terms,
                                 setting.piece.outputs, setting.device_bytes, least_block);
  }

  [[nodiscard]] std::vector<Pulse> read_pulses(Range pulses) const {
    return sar::make_pulses(inputs_.read_pulses(pulses).part(), problem_.survey.centre(),
                            problem_.options);
  }

  [[nodiscard]] std::vector<ExactPoint> read_points(std::span<const std::int64_t> outputs) const {
    const std::int64_t pixels = problem_.survey.pixels;
    std::vector<std::size_t> order(outputs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t place) { return outputs[place]; });
    std::vector<ExactPoint> points(outputs.size());
    PixelNumbers numbers{};
    for (const std::size_t place : order) {
      const std::int64_t output = outputs[place];
      if (output >= numbers.range.end()) {
        numbers = inputs_.read_pixels({output, std::min(survey_step, pixels - output)});
      }
      points[place] = numbers.part().point(output - numbers.range.first);
    }
    return points;
  }

  /// A pulse that is skipped may hold anything, and reads as zeros.
  void read_samples(Range pulses, void* values, bool is_double) const {
    const io::Element element{.is_double = is_double, .is_complex = true};
    const std::int64_t tones = problem_.band.size();
    auto* bytes = static_cast<std::byte*>(values);
    const auto row = [&](std::int64_t pulse) { return bytes + pulse * tones * element.bytes(); };
    const std::vector<Pulse> geometry =
        problem_.survey.skipped_pulses > 0 ? read_pulses(pulses) : std::vector<Pulse>{};
    for (std::int64_t first = 0, end = 0; first < pulses.count; first = ++end) {
      while (end < pulses.count && (geometry.empty() || geometry[end].amplitude != 0)) ++end;
      read_finite(*inputs_.values, {{pulses.first + first, 0}, {end - first, tones}}, element,
                  row(first), {"pulse", "frequency"});
      if (end < pulses.count) std::fill(row(end), row(end + 1), std::byte{});
    }
  }

  template <typename Real>
  [[nodiscard]] Buffer<std::complex<Real>> upload_samples(Device& device, Range pulses) const {
    std::vector<std::complex<Real>> values(pulses.count * problem_.band.size());
    read_samples(pulses, values.data(), sizeof(Real) == 8);
    return {device, std::span<const std::complex<Real>>(values)};
  }

  BackprojectInputs inputs_;
  sar::Problem problem_;
  Layout layout_;
};

}  // namespace

TaskOpener read_backproject(Config& config) {
  return [keys = BackprojectKeys::read(config)](std::span<const InputFile> files) {
    return std::make_unique<BackprojectTask>(keys, files);
  };
}

}  // namespace nufft::job
