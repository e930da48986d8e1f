#include "fields/sar/task.hpp"

#include <fmt/format.h>

#include <mutex>

#include "fields/sar/focus.hpp"
#include "fields/sar/library/radar_operator.hpp"
#include "fields/sar/map/map_result.hpp"
#include "fields/sar/task_info.hpp"
#include "operator/precision.hpp"
#include "run/penalised.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/proximal_gradient.hpp"

namespace nufft::sar {

namespace {

using run::Method;
using run::Piece;
using run::Range;
using run::Setting;

struct PulseGeometry {
  Range range;
  std::vector<Pulse> pulses;
  std::vector<double> frequencies;  ///< [pulses, tones], where the band varies.
  bool is_focused = false;
};

/// Successive pieces share whichever of the two has not changed.
struct RadarGeometry : run::Geometry {
  std::shared_ptr<PulseGeometry> pulses;
  std::shared_ptr<const PixelNumbers> pixels;
};

class RadarTask : public run::Task {
 public:
  RadarTask(RadarInputs inputs, const ImagingKeys& keys)
      : inputs_(std::move(inputs)),
        keys_(keys),
        problem_(inputs_.survey(keys.options)),
        info_(describe_task(inputs_, problem_, keys)) {
    problem_.method = keys.method;
  }

  [[nodiscard]] const run::TaskInfo& info() const override { return info_; }

  [[nodiscard]] Method plan(const Setting& setting) const override {
    const auto [design, footprint, chosen_method] = imaging_plan(setting);
    const PartSize size = part_size(setting);
    const Survey& survey = problem_.survey;
    const double pulse_bytes =
        2 * sizeof(Pulse) +
        sizeof(double) * (9 + (problem_.band.varies ? problem_.band.size() : 0));
    const double pixel_bytes = survey.coordinates_per_pixel * sizeof(double) +
                               (survey.has_dwell ? sizeof(Dwell) : 0) +
                               (design.gridding ? 0 : sizeof(ExactPoint));
    Method method{.gridding = design.gridding,
                  .device_bytes = footprint.bytes +
                                  (size.projects ? footprint.projection_bytes : 0) +
                                  other_bytes(setting),
                  .geometry_bytes = static_cast<double>(size.pulses) * pulse_bytes +
                                    static_cast<double>(size.pixels) * pixel_bytes};
    if (!design.gridding) return method;
    method.width = design.width;
    method.fine_grid = {design.cells};
    method.oversampling = {design.oversampling};
    if (design.beta != 0) method.beta = {design.beta};
    method.predicted_error = design.predicted_error;
    const char* ranges = design.tiled             ? "ranges by a cubic per tile"
                         : design.local_error > 0 ? "ranges by a quadratic per square"
                                                  : "exact ranges";
    method.notes = {fmt::format("range profiles by {}, degree {} in each cell, {}",
                                design.period != 0 ? "FFT" : "NUFFT", design.terms - 1, ranges)};
    if (!size.projects) method.notes.push_back(chosen_method);
    return method;
  }

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const Piece& piece, const run::Geometry* previous) const override {
    const auto* known = static_cast<const RadarGeometry*>(previous);
    const std::int64_t tones = problem_.band.size();
    const Range pulses =
        projects() ? Range{piece.outputs.first / tones, piece.outputs.count / tones} : piece.terms;
    const Range pixels = projects() ? piece.terms : piece.outputs;
    auto geometry = std::make_shared<RadarGeometry>();
    geometry->pulses =
        known != nullptr && known->pulses->range == pulses
            ? known->pulses
            : std::make_shared<PulseGeometry>(PulseGeometry{
                  pulses, inputs_.read_pulses(pulses, problem_),
                  inputs_.read_frequencies(pulses, problem_.options.frequency_model)});
    geometry->pixels = known != nullptr && known->pixels->range == pixels
                           ? known->pixels
                           : std::make_shared<PixelNumbers>(inputs_.read_pixels(pixels));
    return geometry;
  }

  /// The first device to come finds the phase correction for all.
  void complete_geometry(Device& device, const Piece& piece, run::Geometry& geometry,
                         run::Outcome& outcome) const override {
    if (!keys_.autofocus) return;
    const std::lock_guard lock(focus_mutex_);
    if (phase_correction_.empty()) phase_correction_ = focus(device, inputs_, problem_);
    PulseGeometry& own = *static_cast<RadarGeometry&>(geometry).pulses;
    const auto radians = std::span(phase_correction_).subspan(own.range.first, own.range.count);
    if (piece.outputs.first == 0)
      outcome.extras.push_back(
          {"/phase_correction", own.range.first, {radians.begin(), radians.end()}});
    if (std::exchange(own.is_focused, true)) return;
    for (std::size_t pulse = 0; pulse < radians.size(); ++pulse)
      own.pulses[pulse].turns = fractional_turns(radians[pulse], cycles_per_radian);
  }

  void read_values(const Piece& piece, Vectors values) const override {
    if (projects()) return inputs_.read_image(piece.terms, problem_, values);
    inputs_.read_samples(piece.terms, problem_, values);
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const Setting& setting) const override {
    // `nufft check` gives a GPU's design to the CPU too, so that their stages can be compared.
    ImagingPlan chosen = imaging_plan(setting);
    if (device.is_gpu() != setting.hardware.is_gpu)
      chosen.footprint.block =
          choose_footprint(problem_, chosen.design, device.hardware(), part_size(setting)).block;
    return make_in_precision<RadarOperator>(info_.is_double, device, problem_, chosen.design,
                                            chosen.footprint);
  }

  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override {
    const auto& next = static_cast<const RadarGeometry&>(geometry);
    const auto* known = static_cast<const RadarGeometry*>(previous);
    visit_as<RadarOperator>(target, [&](auto& radar) {
      if (known == nullptr || known->pixels != next.pixels) radar.set_pixels(next.pixels->part());
      if (known == nullptr || known->pulses != next.pulses)
        radar.set_pulses(next.pulses->pulses, next.pulses->frequencies);
    });
  }

  [[nodiscard]] std::unique_ptr<run::Procedure> make_procedure(Device& device) const override {
    if (!keys_.is_proximal()) return Task::make_procedure(device);
    return run::make_penalised(inputs_.image_shape, *keys_.solver, keys_.penalty);
  }

  void convert(const run::Conversion& conversion) const override {
    convert_to_geotiff(conversion,
                       {inputs_.crs, inputs_.arrays.grid.x, inputs_.arrays.grid.y, keys_.looks},
                       keys_.autofocus);
  }

 private:
  [[nodiscard]] bool projects() const { return keys_.direction == Direction::forward; }

  /// What a solver or autofocus holds beside the operator.
  [[nodiscard]] double other_bytes(const Setting& setting) const {
    double bytes = keys_.autofocus ? focus_bytes(problem_, setting.hardware) : 0;
    if (!keys_.solver) return bytes;
    const auto complex_bytes = static_cast<double>(info_.complex_bytes());
    bytes += complex_bytes * static_cast<double>(info_.terms * info_.values_per_term);
    const double image_bytes = complex_bytes * static_cast<double>(problem_.survey.pixels);
    return bytes + (keys_.is_proximal() ? proximal_bytes(1, image_bytes)
                                        : solver_bytes(*keys_.solver, 1, image_bytes));
  }

  [[nodiscard]] PartSize part_size(const Setting& setting) const {
    return {
        .pulses = projects() ? setting.piece.outputs / problem_.band.size() : setting.piece.terms,
        .pixels = projects() ? setting.piece.terms : setting.piece.outputs,
        .available_bytes = setting.device_bytes - other_bytes(setting),
        // A piece of few pulses is better than a large one that leaves room for only a few at a
        // time.
        .least_block = 32,
        .projects = projects() || keys_.solver};
  }

  [[nodiscard]] ImagingPlan imaging_plan(const Setting& setting) const {
    return choose_plan(problem_, info_.is_double, setting.hardware, part_size(setting),
                       setting.direct);
  }

  RadarInputs inputs_;
  ImagingKeys keys_;
  Problem problem_;
  run::TaskInfo info_;
  mutable std::mutex focus_mutex_;
  mutable std::vector<double> phase_correction_;
};

template <Direction Way>
run::TaskOpener read_radar_task(Config& config) {
  return [keys = RadarKeys::read(config, Way)](std::span<const InputFile> files) {
    return make_radar_task({keys, files}, keys.imaging);
  };
}

}  // namespace

run::TaskKind backproject_task() {
  return {
      "backproject", read_radar_task<Direction::adjoint>, RadarKeys::all(), {&geotiff_format()}};
}

run::TaskKind project_task() {
  Keys keys = RadarKeys::all();
  std::erase(keys, "output.values");
  return {"project", read_radar_task<Direction::forward>, keys};
}

std::unique_ptr<run::Task> make_radar_task(RadarInputs inputs, const ImagingKeys& keys) {
  return std::make_unique<RadarTask>(std::move(inputs), keys);
}

}  // namespace nufft::sar
