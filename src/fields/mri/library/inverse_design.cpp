#include "fields/mri/library/inverse_design.hpp"

#include <algorithm>
#include <cmath>

#include "operator/toeplitz.hpp"
#include "solve/conjugate_gradients.hpp"

namespace nufft {
namespace {

double transform_seconds(const Design& design, const Workload& workload, const Hardware& hardware) {
  const CostModel& model = cost_model(hardware);
  return design.gridding ? model.gridding_seconds(design.grid, workload, hardware)
                         : model.direct_seconds(design.grid.mode_count(), workload, hardware);
}

/// `vectors` counts coils too.
bool toeplitz_pays(const Design& design, const GridPlan& embedding, const Workload& vectors,
                   int iterations, const Hardware& hardware) {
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

}  // namespace

InverseDesign choose_inverse_design(const Options& options, const SolverOptions& solver,
                                    const Workload& workload, std::int64_t coils,
                                    const Hardware& hardware, double available_bytes) {
  validate(solver);
  Workload vectors = workload;
  vectors.batch =
      checked_product({workload.batch, std::max<std::int64_t>(coils, 1)}, "the coil images");
  // A transform that cannot fit even alone is refused in its own words.
  InverseDesign design{.transform = choose_design(options, vectors, hardware, available_bytes)};

  const auto sets = static_cast<double>(workload.sets);
  const double images = sets * static_cast<double>(workload.batch);
  const double complex_bytes = workload.complex_bytes();
  const double image_bytes =
      static_cast<double>(design.transform.grid.mode_count()) * complex_bytes;
  const double points = sets * static_cast<double>(workload.points);
  const double common = solver_bytes(solver, images, image_bytes) +
                        (images + 1) * static_cast<double>(coils) * image_bytes +
                        points * static_cast<double>(8 * (options.modes.size() + 1));
  double own = common + points * static_cast<double>(vectors.batch) * complex_bytes;

  if (solver.toeplitz != Toeplitz::never) {
    const double left = available_bytes - common - design.transform.memory_bytes;
    const Design toeplitz = design_toeplitz(options, vectors, hardware, left);
    if (solver.toeplitz == Toeplitz::always ||
        (toeplitz.memory_bytes <= left && options.compute.backend != Backend::direct &&
         toeplitz_pays(design.transform, toeplitz.grid, vectors, solver.iterations, hardware))) {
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

}  // namespace nufft
