#include "fields/mri/library/inverse_design.hpp"

#include <algorithm>
#include <cmath>

#include "fields/mri/library/coil_maps.hpp"
#include "fields/mri/library/off_resonance.hpp"
#include "operator/toeplitz.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/proximal_gradient.hpp"

namespace nufft {
namespace {

double transform_seconds(const Design& design, const Workload& workload, const Hardware& hardware) {
  const CostModel& model = cost_model(hardware);
  return design.gridding ? model.gridding_seconds(design.grid, workload, hardware)
                         : model.direct_seconds(design.grid.mode_count(), workload, hardware);
}

/// `vectors` counts coils too.
bool toeplitz_pays(const Design& design, const GridPlan& embedding, const Workload& vectors,
                   double iterations, const Hardware& hardware) {
  const auto fft_seconds = [&](std::int64_t batch) {
    return cost_model(hardware).gridding_seconds(
        embedding, {vectors.is_double, 0, vectors.sets, batch}, hardware);
  };
  const Workload single{vectors.is_double, vectors.points, vectors.sets, 1};
  // A block's phases and its shift cost about as much again as its transform and FFT.
  const double set_up = std::exp2(embedding.dimensions) *
                        (transform_seconds(design, single, hardware) + fft_seconds(1));
  return set_up + iterations * 2.3 * fft_seconds(vectors.batch) <
         iterations * 2 * transform_seconds(design, vectors, hardware);
}

struct Problem {
  Options options;
  const SolverOptions& solver;
  const Workload& workload;
  const EncodingSize& size;
  const Hardware& hardware;
  double available_bytes;

  [[nodiscard]] double images() const {
    return static_cast<double>(workload.sets) * static_cast<double>(workload.batch);
  }
  [[nodiscard]] double image_bytes() const {
    return static_cast<double>(checked_product(options.modes, "the modes")) *
           workload.complex_bytes();
  }
};

/// In images.
double maps_held(const Problem& problem, const InverseDesign& design) {
  const EncodingSize& size = problem.size;
  if (size.coils == 0 || (size.maps_are_in_host && !problem.hardware.is_gpu)) return 0;
  auto each = static_cast<double>(design.holds_maps ? size.coils : design.coils_per_pass);
  if (!size.coarse_grid.empty()) {
    each += mri::MapInterpolator<float>::images_held(size.coarse_grid, problem.options.modes,
                                                     size.coils);
  }
  return each * static_cast<double>(size.map_sets);
}

/// All but the transform, the Toeplitz kernel, and the values within the normal operator.
double common_bytes(const Problem& problem, const InverseDesign& design, double value_bytes) {
  const EncodingSize& size = problem.size;
  const double images = problem.images();
  const double vectors = images * static_cast<double>(design.coils_per_pass);
  double copies = maps_held(problem, design) + (size.coils > 0 ? vectors : 0);
  double bytes = static_cast<double>(problem.workload.sets * problem.workload.points) *
                 static_cast<double>(8 * (problem.options.modes.size() + 1));
  if (design.coils_per_pass < size.coils)
    bytes += std::max(images * problem.image_bytes(), images > 1 ? value_bytes : 0);
  if (size.segments > 0) {
    // The factors pass through the host, which on the CPU is the same memory.
    const auto factors = static_cast<double>(size.segments * (problem.hardware.is_gpu ? 1 : 2));
    copies += vectors + factors * static_cast<double>(size.field_maps);
    bytes +=
        value_bytes + factors * static_cast<double>(size.times) * problem.workload.complex_bytes();
  }
  if (size.solver == EncodingSize::Solver::least_squares)
    bytes += solver_bytes(problem.solver, images, problem.image_bytes());
  if (size.solver == EncodingSize::Solver::proximal)
    bytes += proximal_bytes(images, problem.image_bytes());
  return bytes + copies * problem.image_bytes();
}

InverseDesign design_with(const Problem& problem, std::int64_t coils_per_pass, bool holds_maps) {
  const auto& [options, solver, workload, size, hardware, available_bytes] = problem;
  Workload vectors = workload;
  vectors.batch = checked_product({workload.batch, coils_per_pass}, "the coil images");
  // A transform that cannot fit even alone is refused in its own words.
  InverseDesign design{.transform = choose_design(options, vectors, hardware, available_bytes),
                       .coils_per_pass = coils_per_pass,
                       .holds_maps = holds_maps};
  const double value_bytes = problem.images() * static_cast<double>(coils_per_pass) *
                             static_cast<double>(workload.points) * workload.complex_bytes();
  const double common = common_bytes(problem, design, value_bytes);
  const bool has_solver = size.solver != EncodingSize::Solver::none;
  double own = common + (has_solver ? value_bytes : 0);

  if (solver.toeplitz != Toeplitz::never && size.segments == 0 && has_solver) {
    const double left = available_bytes - common - design.transform.memory_bytes;
    const Design toeplitz = design_toeplitz(options, vectors, hardware, left);
    const std::int64_t passes = divide_up(std::max<std::int64_t>(size.coils, 1), coils_per_pass);
    if (solver.toeplitz == Toeplitz::always ||
        (toeplitz.memory_bytes <= left && options.compute.backend != Backend::direct &&
         toeplitz_pays(design.transform, toeplitz.grid, vectors,
                       static_cast<double>(solver.iterations * passes), hardware))) {
      design.toeplitz = toeplitz;
      own = common + toeplitz.memory_bytes;
    }
  }

  if (own + design.transform.memory_bytes > available_bytes) {
    try {
      design.transform = choose_design(options, vectors, hardware, available_bytes - own);
    } catch (const ResourceError&) {
      require_memory("the inverse", own + design.transform.memory_bytes, available_bytes);
    }
  }
  design.memory_bytes = own + design.transform.memory_bytes;
  return design;
}

/// Nothing where it does not fit, or only by summing every term of a problem that needs a grid.
std::optional<InverseDesign> try_design(const Problem& problem, std::int64_t coils_per_pass,
                                        bool holds_maps) {
  try {
    const InverseDesign design = design_with(problem, coils_per_pass, holds_maps);
    Problem ample = problem;
    ample.available_bytes = 0x1p62;
    if (design.transform.gridding ||
        !design_with(ample, coils_per_pass, holds_maps).transform.gridding)
      return design;
  } catch (const ResourceError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Options transform_options(Options options, bool has_segments, bool is_double) {
  if (has_segments && options.tolerance >= tightest_tolerance(is_double)) {
    options.tolerance =
        std::max(std::min(options.tolerance, loosest_tolerance) * mri::transform_share,
                 tightest_tolerance(is_double));
  }
  return options;
}

InverseDesign choose_inverse_design(const Options& options, const SolverOptions& solver,
                                    const Workload& workload, const EncodingSize& size,
                                    const Hardware& hardware, double available_bytes) {
  validate(solver);
  if (size.segments > 0 && solver.toeplitz == Toeplitz::always)
    throw InputError("with a field map the normal operator is no convolution; leave toeplitz out");
  const Problem problem{transform_options(options, size.segments > 0, workload.is_double),
                        solver,
                        workload,
                        size,
                        hardware,
                        available_bytes};
  if (size.coils <= 1 || !size.may_take_turns)
    return design_with(problem, std::max<std::int64_t>(size.coils, 1), true);
  const bool may_drop_maps = size.maps_are_in_host || !size.coarse_grid.empty();
  for (const bool holds_maps : {true, false}) {
    for (std::int64_t coils = size.coils; holds_maps || may_drop_maps; coils = (coils + 1) / 2) {
      if (const auto design = try_design(problem, coils, holds_maps)) return *design;
      if (coils == 1) break;
    }
  }
  return design_with(problem, 1, !may_drop_maps);
}

}  // namespace nufft
