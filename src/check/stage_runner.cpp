#include "check/stage_runner.hpp"

#include <algorithm>

#include "math/modes.hpp"
#include "plan/cost_model.hpp"

namespace nufft::check {

template <typename Real>
StageRunner<Real>::StageRunner(const CheckedBackend& backend, const GridPlan& plan,
                               const Windows<Real>& windows, const Deconvolution<Real>* factors)
    : device_(backend.device),
      plan_(plan),
      layout_(cost_model(device_->hardware()).layout(plan, sizeof(Real) == 8)),
      grid_(*device_, layout_.grid_pitch),
      vector_(*device_),
      scratch_(*device_) {
  const auto& factories = std::get<Factories<Real>>(backend.factories);
  spreader_ = factories.spreader(*device_, plan, windows);
  if (factors != nullptr) spectrum_ = factories.spectrum(*device_, plan, *factors);
  device_->zero(grid_.data(), grid_.bytes());
}

template <typename Real>
void StageRunner<Real>::set_points(const Points& points) {
  DevicePoints held(*device_);
  held.assign(points);
  if (!spreader_->set_points(held.view()))
    throw InputError("points: a coordinate is not finite, or too far from the origin");
  point_count_ = points.count;
  scratch_.resize(std::max(spreader_->prepare(1), spectrum_ ? spectrum_->prepare(1) : 0));
  device_->wait();
}

template <typename Real>
void StageRunner<Real>::set_weights(std::span<const Real> weights) {
  const Buffer<Real> held(*device_, weights);
  spreader_->set_weights(weights.empty() ? nullptr : held.data());
  device_->wait();
}

template <typename Real>
template <typename Visit>
void StageRunner<Real>::for_each_cell(bool modes_only, Visit visit) const {
  // The offsets along each axis, with the plan's axes last.
  std::array<std::vector<std::int64_t>, max_dimensions> offsets{{{0}, {0}, {0}}};
  for (int axis = 0; axis < plan_.dimensions; ++axis) {
    const GridAxis& sizes = plan_.axes[axis];
    auto& line = offsets[max_dimensions - plan_.dimensions + axis];
    line.resize(modes_only ? sizes.modes : sizes.cells);
    for (std::int64_t index = 0; index < std::ssize(line); ++index) {
      line[index] = layout_.pitch[axis] *
                    (modes_only ? cell_of_mode(mode_at_index(index, sizes.modes, plan_.mode_order),
                                               sizes.cells)
                                : index);
    }
  }
  std::int64_t index = 0;
  for (const std::int64_t plane : offsets[0]) {
    for (const std::int64_t row : offsets[1]) {
      for (const std::int64_t column : offsets[2]) visit(index++, plane + row + column);
    }
  }
}

template <typename Real>
void StageRunner<Real>::write_grid(const Array& dense, bool modes_only) {
  Array laid_out(layout_.grid_pitch);
  for_each_cell(modes_only,
                [&](std::int64_t index, std::int64_t place) { laid_out[place] = dense[index]; });
  grid_.upload(laid_out);
}

template <typename Real>
auto StageRunner<Real>::read_grid(bool modes_only) const -> Array {
  const Array laid_out = grid_.download();
  Array dense(modes_only ? plan_.mode_count() : plan_.cell_count());
  for_each_cell(modes_only,
                [&](std::int64_t index, std::int64_t place) { dense[index] = laid_out[place]; });
  return dense;
}

template <typename Real>
auto StageRunner<Real>::spread(const Array& values) -> Array {
  vector_.upload(values);
  spreader_->spread(vector_.data(), grid_.data(), 1, scratch_.data());
  return read_grid(false);
}

template <typename Real>
auto StageRunner<Real>::analyse(const Array& grid) -> Array {
  write_grid(grid, false);
  spectrum_->analyse(grid_.data(), 1, scratch_.data());
  return read_grid(true);
}

template <typename Real>
auto StageRunner<Real>::crop(const Array& spectrum) -> Array {
  write_grid(spectrum, true);
  vector_.resize(plan_.mode_count());
  spectrum_->crop(grid_.data(), vector_.data(), 1);
  return vector_.download();
}

template <typename Real>
auto StageRunner<Real>::pad(const Array& coefficients) -> Array {
  vector_.upload(coefficients);
  spectrum_->pad(vector_.data(), grid_.data(), 1);
  return read_grid(true);
}

template <typename Real>
auto StageRunner<Real>::synthesise(const Array& spectrum) -> Array {
  write_grid(spectrum, true);
  spectrum_->synthesise(grid_.data(), 1, scratch_.data());
  return read_grid(false);
}

template <typename Real>
auto StageRunner<Real>::interpolate(const Array& grid) -> Array {
  write_grid(grid, false);
  vector_.resize(point_count_);
  spreader_->interpolate(grid_.data(), vector_.data(), 1, scratch_.data());
  return vector_.download();
}

template class StageRunner<float>;
template class StageRunner<double>;

}  // namespace nufft::check
