#include "solve/toeplitz.hpp"

#include <algorithm>

namespace nufft {
namespace {

template <typename Real>
Deconvolution<Real> no_deconvolution(const GridPlan& plan) {
  Deconvolution<Real> factors;
  for (int axis = 0; axis < plan.dimensions; ++axis)
    factors[axis].assign(plan.axes[axis].modes / 2 + 1, 1);
  return factors;
}

}  // namespace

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

// The psf spans 2N modes on each axis. It is found in blocks of N by the transform at hand, so that
// no larger grid and no second sorting is needed, and for m[0] >= 0 only: psf[-m] = conj(psf[m])
// makes the kernel twice the real part of that half's FFT.
template <typename Real>
ToeplitzOperator<Real>::ToeplitzOperator(Device& device, Transform<Real>& transform,
                                         const Points& points, std::int64_t vectors_per_pass)
    : plan_(embedding_plan(transform.options())),
      layout_(cost_model(device.hardware()).layout(plan_, sizeof(Real) == 8)),
      sets_(points.sets),
      vectors_per_pass_(vectors_per_pass),
      work_(device),
      spectrum_(make_spectrum<Real>(device, plan_, no_deconvolution<Real>(plan_))),
      kernels_(device, checked_product({sets_, layout_.grid_pitch}, "the Toeplitz kernels")),
      grids_(device),
      scratch_(device) {
  device.zero(kernels_.data(), kernels_.bytes());
  prepare(1);
  const Buffer<Complex> phases(device, sets_ * points.count);
  const Buffer<Complex> block(device, sets_ * plan_.mode_count());
  for (unsigned negative_axes = 0; negative_axes < 1U << plan_.dimensions; negative_axes += 2) {
    add_block(transform, points, negative_axes, phases.data(), block.data());
  }
  device.wait();
}

template <typename Real>
void ToeplitzOperator<Real>::add_block(Transform<Real>& transform, const Points& points,
                                       unsigned negative_axes, Complex* phases, Complex* block) {
  const Options& options = transform.options();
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
  transform.type1(phases, block, 1);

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
void ToeplitzOperator<Real>::prepare(std::int64_t batch) {
  if (batch == prepared_batch_) return;
  prepared_batch_ = 0;
  const std::int64_t pass = std::min(sets_ * batch, vectors_per_pass_);
  const std::int64_t rest = sets_ * batch % pass;
  scratch_.resize(std::max(spectrum_->prepare(pass), rest > 0 ? spectrum_->prepare(rest) : 0));
  grids_.resize(pass * layout_.grid_pitch);
  prepared_batch_ = batch;
}

template <typename Real>
template <typename Work>
void ToeplitzOperator<Real>::for_each_pass(const Complex* input, std::int64_t vectors, Work work) {
  for (std::int64_t first = 0; first < vectors; first += vectors_per_pass_) {
    const std::int64_t count = std::min(vectors_per_pass_, vectors - first);
    spectrum_->pad(input + first * plan_.mode_count(), grids_.data(), count);
    spectrum_->synthesise(grids_.data(), count, scratch_.data());
    work(first, count);
  }
}

template <typename Real>
void ToeplitzOperator<Real>::apply(const Complex* input, Complex* output, std::int64_t batch) {
  if (batch == 0) return;
  prepare(batch);
  for_each_pass(input, sets_ * batch, [&](std::int64_t first, std::int64_t count) {
    work_.apply(count, layout_.grid_pitch,
                Filter<Real>{layout_.grid_pitch, first, batch, kernels_.data(), grids_.data()});
    spectrum_->analyse(grids_.data(), count, scratch_.data());
    spectrum_->crop(grids_.data(), output + first * plan_.mode_count(), count);
  });
}

template class ToeplitzOperator<float>;
template class ToeplitzOperator<double>;

}  // namespace nufft
