#include "operator/toeplitz.hpp"

#include <algorithm>

#include "operator/toeplitz_steps.hpp"
#include "transform/point_steps.hpp"

namespace nufft {

GridPlan embedding_plan(const Options& options) {
  GridPlan plan = outline(options);
  plan.width = min_width;
  plan.scale = 1;
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    plan.axes[axis].cells =
        next_fft_size(std::max<std::int64_t>(2 * plan.axes[axis].modes, 2 * min_width));
  }
  return plan;
}

Design design_toeplitz(const Options& options, const Workload& workload, const Hardware& hardware,
                       double available_bytes) {
  const GridPlan plan = embedding_plan(options);
  const auto kernel =
      static_cast<double>(cost_model(hardware).layout(plan, workload.is_double).grid_pitch) / 2;
  // Building the kernels takes a phase for each point, and one block of modes.
  const double fixed = static_cast<double>(workload.sets * workload.complex_bytes()) *
                       (kernel + static_cast<double>(plan.mode_count() + workload.points));
  Design design = design_for_grid(plan, {workload.is_double, 0, 1, workload.sets * workload.batch},
                                  hardware, available_bytes - fixed);
  design.memory_bytes += fixed;
  return design;
}

template <typename Real>
ToeplitzOperator<Real>::ToeplitzOperator(TransformOperator<Real>& transform, const Design& design)
    : OperatorWrapper(transform.device(), sizeof(Real) == 8),
      transform_(&transform),
      design_(design),
      plan_(design.grid),
      layout_(cost_model(device().hardware()).layout(plan_, sizeof(Real) == 8)),
      sets_(transform.points().sets),
      work_(device()),
      kernels_(device()),
      grids_(device()),
      fft_scratch_(device()) {}

// The psf spans 2N modes on each axis. It is found in blocks of N by the transform at hand, so that
// no larger grid and no second sorting is needed, and for m[0] >= 0 only: psf[-m] = conj(psf[m])
// makes the kernel twice the real part of that half's FFT.
template <typename Real>
void ToeplitzOperator<Real>::build_kernels() {
  if (!spectrum_) spectrum_ = make_spectrum<Real>(device(), plan_, no_deconvolution<Real>(plan_));
  kernels_.resize(checked_product({sets_, layout_.grid_pitch}, "the Toeplitz kernels"));
  device().zero(kernels_.data(), kernels_.bytes());
  prepare_passes(sets_);
  const Buffer<Complex> phases(device(), sets_ * rows());
  const Buffer<Complex> block(device(), sets_ * plan_.mode_count());
  for (unsigned negative_axes = 0; negative_axes < 1U << plan_.dimensions; negative_axes += 2) {
    add_block(negative_axes, phases.data(), block.data());
  }
  device().wait();
  has_kernels_ = true;
}

template <typename Real>
void ToeplitzOperator<Real>::add_block(unsigned negative_axes, Complex* phases, Complex* block) {
  const Points& points = transform_->points();
  const Options& options = transform_->options();
  PointPhases<Real> modulation{points, coordinate_maps(options), {}, phases};
  AddShiftedBlock<Real> addition{
      plan_,         layout_, {}, {}, 2 * options.scale / static_cast<double>(plan_.cell_count()),
      grids_.data(), nullptr};
  for (int index = 0; index < plan_.dimensions; ++index) {
    const GridAxis& axis = plan_.axes[index];
    // The block's modes k stand for m = k + shift: 0 to N - 1, or -N to -1.
    const std::int64_t shift =
        axis.modes / 2 - ((negative_axes >> index & 1U) != 0 ? axis.modes : 0);
    modulation.frequency[axis.coordinate] = static_cast<double>(options.sign * shift);
    addition.shift[index] = static_cast<double>(-options.sign * shift);
    addition.inverse_cells[index] = divide(1, static_cast<double>(axis.cells));
  }
  work_.apply(1, sets_ * points.count, modulation);
  adjoint(phases, block, sets_);

  // The plane m[0] = 0 belongs to both halves.
  const std::int64_t modes = plan_.axes[0].modes;
  const std::int64_t plane = plan_.mode_count() / modes;
  work_.apply(sets_, plane,
              Halve<Real>{plan_.mode_count(),
                          block + plane * index_of_mode(-(modes / 2), modes, plan_.mode_order)});

  const std::int64_t line = plan_.axes[plan_.dimensions - 1].cells;
  for_each_pass(block, sets_, [&](std::int64_t first, std::int64_t count) {
    addition.kernels = kernels_.data() + first * layout_.grid_pitch;
    work_.apply(count * plan_.cell_count() / line, line, addition);
  });
}

template <typename Real>
void ToeplitzOperator<Real>::prepare_passes(std::int64_t count) {
  if (count == prepared_count_ || count == 0) return;
  prepared_count_ = 0;
  const std::int64_t pass = std::min(count, design_.vectors_per_pass);
  const std::int64_t rest = count % pass;
  fft_scratch_.resize(std::max(spectrum_->prepare(pass), rest > 0 ? spectrum_->prepare(rest) : 0));
  grids_.resize(pass * layout_.grid_pitch);
  prepared_count_ = count;
}

template <typename Real>
void ToeplitzOperator<Real>::prepare(Direction direction, std::int64_t count) {
  if (direction != Direction::normal) return transform_->prepare(direction, count);
  if (!has_kernels_) build_kernels();
  prepare_passes(count);
}

template <typename Real>
template <typename Work>
void ToeplitzOperator<Real>::for_each_pass(const Complex* input, std::int64_t vectors, Work work) {
  for (std::int64_t first = 0; first < vectors; first += design_.vectors_per_pass) {
    const std::int64_t count = std::min(design_.vectors_per_pass, vectors - first);
    spectrum_->pad(input + first * plan_.mode_count(), grids_.data(), count);
    spectrum_->synthesise(grids_.data(), count, fft_scratch_.data());
    work(first, count);
  }
}

template <typename Real>
void ToeplitzOperator<Real>::normal(ConstVectors input, Vectors output, std::int64_t count) {
  prepare(Direction::normal, count);
  for_each_pass(input.as<Real>(), count, [&](std::int64_t first, std::int64_t vectors) {
    work_.apply(
        vectors, layout_.grid_pitch,
        Filter<Real>{layout_.grid_pitch, first, count / sets_, kernels_.data(), grids_.data()});
    spectrum_->analyse(grids_.data(), vectors, fft_scratch_.data());
    spectrum_->crop(grids_.data(), output.as<Real>() + first * plan_.mode_count(), vectors);
  });
}

template <typename Real>
double ToeplitzOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  return transform_->bytes_needed(Direction::adjoint, count) +
         (direction == Direction::normal ? design_.memory_bytes : 0);
}

/// The kernel has the aliasing of the transform that built it, which can make small eigenvalues
/// negative.
template <typename Real>
double ToeplitzOperator<Real>::normal_error() const {
  const Design& design = transform_->design();
  return transform_->normal_error() + (design.gridding ? design.grid.predicted_error : 0);
}

template class ToeplitzOperator<float>;
template class ToeplitzOperator<double>;

}  // namespace nufft
