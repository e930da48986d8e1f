#include "fields/mri/inverse_task.hpp"

#include <fmt/format.h>

#include <variant>

#include "fields/fourier/coordinates.hpp"
#include "fields/mri/formats/formats.hpp"
#include "fields/mri/library/coil_steps.hpp"
#include "fields/mri/library/encoding.hpp"
#include "fields/mri/library/espirit.hpp"
#include "io/finite.hpp"
#include "operator/precision.hpp"
#include "run/least_squares.hpp"
#include "run/penalised.hpp"

namespace nufft::mri {
namespace {

class InverseGeometry final : public ScanGeometry {
 public:
  using ScanGeometry::ScanGeometry;

  Sharing::Use use;
  std::variant<MapSets<float>, MapSets<double>> maps;
};

/// Keeps the middle of each image that another procedure makes.
class Cropping final : public run::Procedure {
 public:
  Cropping(Device& device, std::unique_ptr<run::Procedure> solver, const Options& options,
           const Shape& crop)
      : solver_(std::move(solver)), order_(options.mode_order), whole_(device) {
    std::ranges::copy_backward(options.modes, from_.end());
    std::ranges::copy_backward(crop, to_.end());
  }

  void prepare(Operator& model, const run::Piece& piece) override {
    solver_->prepare(model, piece);
  }
  void run(Operator& model, const run::Geometry& geometry, const run::Piece& piece,
           ConstVectors values, Vectors result, run::Outcome& outcome) override {
    whole_.resize(piece.items.count * model.columns() * model.complex_bytes());
    const Vectors images(whole_.data(), model.is_double());
    solver_->run(model, geometry, piece, values, images, outcome);
    with_precision(model.is_double(), [&]<typename Real>(Real) {
      VectorWork(model.device())
          .apply(piece.items.count * to_[0] * to_[1], to_[2],
                 CropImages<Real>{from_, to_, order_, images.as<Real>(), result.as<Real>()});
    });
  }

 private:
  std::unique_ptr<run::Procedure> solver_;
  std::array<std::int64_t, 3> from_{1, 1, 1}, to_{1, 1, 1};
  ModeOrder order_;
  Buffer<std::byte> whole_;
};

std::vector<double> encoding_energies(Operator& model, ConstVectors values, std::int64_t count) {
  std::vector<double> energies;
  visit_as<Encoding>(model,
                     [&](const auto& encoding) { energies = encoding.energies(values, count); });
  return energies;
}

}  // namespace

InverseTask::InverseTask(io::Inputs inputs, Options options, InverseModel model, bool is_double,
                         bool estimates_density)
    : PointTask(std::move(inputs), std::move(options), is_double, estimates_density),
      model_(std::move(model)) {
  if (has_maps()) group_coils();
  info_.chunk = {divide_up(info_.chunk.items, rows_per_item_), 1, 1};
  model_.preparation.describe(info_);
  if (model_.field_maps) model_.field_maps->describe(info_);
  describe_solver();
  if (model_.calibration) model_.calibration->describe(info_);
  if (!model_.crop.empty()) describe_crop();
}

void InverseTask::group_coils() {
  const std::int64_t coils = rows_per_item_ = coils_of(inputs_);
  if (!info_.batch_shape.empty()) info_.batch_shape.pop_back();
  if (inputs_.sets() > 1) {
    if (info_.multiple.items % coils != 0) {
      throw InputError(fmt::format(
          "{}: with points_per_item and {} coil maps, values must be [items, {}, points]",
          inputs_.values->name(), coils, coils));
    }
    info_.multiple.items /= coils;
  }
  info_.terms *= coils;
  info_.geometry_per_item |= model_.map_sharing.count() > 1;
}

void InverseTask::describe_solver() {
  if (is_proximal()) {
    run::add_objective(info_, model_.solver);
  } else {
    info_.invert(model_.solver);
  }
  if (model_.penalty.couples_frames()) {
    model_.penalty.frames = info_.batch_shape.front();
    info_.multiple.items = info_.extent().items;
    info_.advice_on_memory = "use fewer frames, since all of them are solved at once";
  }
  info_.description = fmt::format(
      "{}{} points{} to {} modes, {}",
      has_maps() ? fmt::format("{} coils at ", rows_per_item_) : "", inputs_.point_count(),
      inputs_.sets() > 1 ? " of their own" : "", format_shape(options_.modes),
      std::array{"by conjugate gradients", "with a wavelet penalty",
                 "with total variation"}[static_cast<int>(model_.penalty.penalty)]);
}

void InverseTask::describe_crop() {
  Options kept = options_;
  kept.modes = info_.output_shape = model_.crop;
  info_.axes = fourier::mode_axes(kept);
  info_.solver.reset();  // A part of an image has no residual to judge.
  info_.description += ", cropped to " + format_shape(model_.crop);
}

EncodingSize InverseTask::size(const run::Setting& setting) const {
  EncodingSize result{.coils = has_maps() ? rows_per_item_ : 0,
                      .map_sets = std::min(model_.map_sharing.count(), setting.piece.items),
                      .coarse_grid = model_.calibration ? coarse_grid(options_.modes) : Shape{},
                      .maps_are_in_host = inputs_.coil_maps != nullptr,
                      .solver = is_proximal() ? EncodingSize::Solver::proximal
                                              : EncodingSize::Solver::least_squares,
                      // Fewer images to a piece cost nothing, so that is tried first.
                      .may_take_turns = setting.piece.items <= info_.multiple.items};
  if (model_.field_maps)
    model_.field_maps->measure(setting.piece.items, workload(setting).sets, result);
  return result;
}

InverseDesign InverseTask::design(const run::Setting& setting) const {
  const Options chosen = options(setting);
  const double uncropped =
      model_.crop.empty() ? 0
                          : static_cast<double>(setting.piece.items * info_.complex_bytes()) *
                                static_cast<double>(checked_product(options_.modes, "the modes"));
  InverseDesign result = choose_inverse_design(
      chosen, model_.solver, workload(setting), size(setting), setting.hardware,
      std::max(1.0, static_cast<double>(chosen.compute.memory_limit) - uncropped));
  result.memory_bytes += uncropped;
  return result;
}

run::Method InverseTask::plan_operator(const run::Setting& setting) const {
  const InverseDesign chosen = design(setting);
  const EncodingSize parts = size(setting);
  run::Method method = fourier::method_for(
      describe(chosen.transform, options(setting), setting.hardware), options_.modes);
  method.device_bytes = chosen.memory_bytes;
  method.notes.push_back(fmt::format("at most {} iterations, {}", model_.solver.iterations,
                                     chosen.toeplitz      ? "by Toeplitz embedding"
                                     : parts.segments > 0 ? "of two transforms a segment"
                                                          : "of two transforms each"));
  if (chosen.coils_per_pass < parts.coils)
    method.notes.push_back(
        fmt::format("the coils go in turns, {} at a time", chosen.coils_per_pass));
  const auto pixels = static_cast<double>(chosen.transform.grid.mode_count());
  method.geometry_bytes =
      8 * (static_cast<double>(parts.field_maps) * pixels + static_cast<double>(parts.times));
  if (inputs_.coil_maps)
    method.geometry_bytes +=
        static_cast<double>(parts.map_sets * parts.coils * info_.complex_bytes()) * pixels;
  if (model_.calibration) method.geometry_bytes += model_.calibration->host_bytes();
  return method;
}

template <typename Real>
MapSets<Real> InverseTask::read_maps(const Sharing::Use& use) const {
  MapSets<Real> sets{.coils = rows_per_item_, .set_of_image = use.places};
  if (!inputs_.coil_maps) return sets;
  const Shape each{rows_per_item_, inputs_.coil_maps->shape()[1]};
  auto numbers =
      std::make_shared<std::vector<std::complex<Real>>>(use.sets.size() * each[0] * each[1]);
  for (std::size_t index = 0; index < use.sets.size(); ++index) {
    read_finite(*inputs_.coil_maps, {{use.sets[index] * each[0], 0}, each},
                io::Element::of<std::complex<Real>>(), numbers->data() + index * each[0] * each[1],
                {"coil", "index"});
  }
  sets.whole = std::move(numbers);
  return sets;
}

std::shared_ptr<run::Geometry> InverseTask::read_geometry(const run::Piece& piece,
                                                          const run::Geometry* previous) const {
  auto geometry = std::make_shared<InverseGeometry>(
      std::move(static_cast<fourier::PointGeometry&>(*PointTask::read_geometry(piece, previous))));
  if (model_.field_maps)
    geometry->off_resonance = model_.field_maps->read(piece.items, sets_of(piece.items));
  geometry->use = model_.map_sharing.use_of(piece.items);
  const auto* earlier = static_cast<const InverseGeometry*>(previous);
  with_precision(info_.is_double, [&]<typename Real>(Real) {
    if (earlier == nullptr || earlier->use != geometry->use) {
      geometry->maps = read_maps<Real>(geometry->use);
    } else {
      geometry->maps = MapSets<Real>{
          std::get<MapSets<Real>>(earlier->maps).whole, {}, rows_per_item_, geometry->use.places};
    }
  });
  return geometry;
}

void InverseTask::complete_geometry(Device& device, const run::Piece& piece,
                                    run::Geometry& geometry, run::Outcome& outcome) const {
  PointTask::complete_geometry(device, piece, geometry, outcome);
  if (!model_.calibration) return;
  auto& own = static_cast<InverseGeometry&>(geometry);
  std::vector<std::shared_ptr<const CoarseMaps>> coarse;
  for (const std::int64_t set : own.use.sets)
    coarse.push_back(model_.calibration->maps(device, set, piece.items, outcome));
  std::visit([&](auto& maps) { maps.coarse = coarse; }, own.maps);
}

std::unique_ptr<Operator> InverseTask::make_operator(Device& device,
                                                     const run::Setting& setting) const {
  return make_in_precision<Encoding>(info_.is_double, device, options(setting), model_.solver,
                                     design(setting));
}

void InverseTask::set_geometry(Operator& target, const run::Geometry& geometry,
                               const run::Geometry* previous) const {
  const auto& own = static_cast<const InverseGeometry&>(geometry);
  const auto* earlier = static_cast<const InverseGeometry*>(previous);
  if (has_maps() && (earlier == nullptr || earlier->use != own.use)) {
    visit_as<Encoding>(target, [&]<typename Real>(Encoding<Real>& encoding) {
      encoding.set_coil_maps(std::get<MapSets<Real>>(own.maps));
    });
  }
  own.give_to(target, previous);
}

std::unique_ptr<run::Procedure> InverseTask::make_procedure(Device& device) const {
  auto solver = is_proximal() ? run::make_penalised(options_.modes, model_.solver, model_.penalty,
                                                    encoding_energies)
                              : run::make_least_squares(device, model_.solver);
  if (model_.crop.empty()) return solver;
  return std::make_unique<Cropping>(device, std::move(solver), options_, model_.crop);
}

void InverseTask::add_datasets(const std::filesystem::path& file) const {
  if (model_.calibration) model_.calibration->save_maps(file);
}

void InverseTask::convert(const run::Conversion& conversion) const {
  if (&conversion.format != &cfl_result) return PointTask::convert(conversion);
  write_cfl(info_, conversion,
            !has_maps() && !(model_.penalty.couples_frames() && info_.batch_shape.size() == 1));
}

}  // namespace nufft::mri
