#include "fields/mri/formats/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fields/mri/ismrmrd/details.hpp"

namespace nufft::mri {
namespace {

double dot(const PatientVector& left, const PatientVector& right) {
  return left[0] * right[0] + left[1] * right[1] + left[2] * right[2];
}

PatientVector plus(PatientVector start, double factor, const PatientVector& step) {
  for (int axis = 0; axis < 3; ++axis) start[axis] += factor * step[axis];
  return start;
}

bool is_orthonormal(const std::array<PatientVector, 3>& directions) {
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column <= row; ++column) {
      if (!(std::fabs(dot(directions[row], directions[column]) - (row == column ? 1 : 0)) < 0.01))
        return false;
    }
  }
  return true;
}

/// Puts the slices in order along their normal, and gives the step between them.
std::optional<PatientVector> order_slices(const ScanDetails& details, Placement& placement) {
  const auto height = [&](std::int64_t slice) {
    return dot(details.positions[slice], details.directions[2]);
  };
  Indices& order = placement.slice_order;
  if (!std::ranges::is_sorted(order, {}, height) &&
      !std::ranges::is_sorted(order, std::greater(), height)) {
    std::ranges::stable_sort(order, {}, height);
    placement.notes.push_back(
        fmt::format("the NIfTI file has the slices in the order of their positions: {}",
                    fmt::join(order, ", ")));
  }
  const PatientVector& first = details.positions[order.front()];
  const PatientVector step = plus({}, 1.0 / static_cast<double>(order.size() - 1),
                                  plus(details.positions[order.back()], -1, first));
  double stray = 0;
  for (std::size_t slice = 0; slice < order.size(); ++slice) {
    const PatientVector miss =
        plus(plus(first, static_cast<double>(slice), step), -1, details.positions[order[slice]]);
    stray = std::max(stray, std::sqrt(dot(miss, miss)));
  }
  const bool is_stack = std::fabs(dot(step, details.directions[2])) > 1e-3;
  if (stray > 0.05 || !is_stack || !details.slices_are_parallel) {
    placement.notes.emplace_back(
        "the slices are not an evenly spaced parallel stack, which NIfTI cannot describe, so only "
        "the first is sure to be placed correctly");
  }
  return is_stack ? std::optional(step) : std::nullopt;
}

}  // namespace

Placement place_result(const run::TaskInfo& info) {
  const ScanDetails none;
  const ScanDetails& details =
      ScanDetails::of(info.details) != nullptr ? *ScanDetails::of(info.details) : none;
  Shape sizes = info.output_shape;
  sizes.resize(3, 1);
  Placement placement{
      .has_size = !details.voxel.empty(),
      .has_orientation = !details.voxel.empty() && is_orthonormal(details.directions)};
  if (sizes[2] == 1 && details.slice_axis) {
    placement.slice_axis = details.slice_axis;
    placement.slice_order = all_indices(std::ssize(details.positions));
  }
  // ISMRMRD's first two axes point the other way from NIfTI's.
  constexpr PatientVector flip{-1, -1, 1};
  std::array<PatientVector, 3> steps{};
  for (int axis = 0; axis < 3; ++axis) {
    PatientVector direction{};
    direction[axis] = flip[axis];
    steps[axis] = plus({}, placement.has_size ? details.voxel[axis] : 1,
                       placement.has_orientation ? details.directions[axis] : direction);
  }
  PatientVector corner{};
  if (placement.has_orientation) {
    if (placement.slice_axis) steps[2] = order_slices(details, placement).value_or(steps[2]);
    corner = details.positions[placement.slice_order.front()];
    if (details.slice_axis && !placement.slice_axis)
      placement.notes.emplace_back("the NIfTI file has the position of the first slab only");
  } else {
    placement.notes.push_back(placement.has_size
                                  ? "the input has no geometry but its field of view, so the NIfTI "
                                    "file has a voxel size, and no position or orientation"
                                  : "the input has no geometry, so the NIfTI file has no voxel "
                                    "size, position or orientation");
  }
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t middle = sizes[axis] / 2;
    corner = plus(corner, -static_cast<double>(middle), steps[axis]);
  }
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column)
      placement.affine[row][column] = flip[row] * (column < 3 ? steps[column] : corner)[row];
  }
  return placement;
}

}  // namespace nufft::mri
