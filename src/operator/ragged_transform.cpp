#include "operator/ragged_transform.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "operator/exact_sum.hpp"

namespace nufft {
namespace {

/// A set's own grid costs about as much as a point for each mode.
std::vector<RaggedDesign::Group> group_by_length(const Indices& offsets, std::int64_t modes) {
  std::vector<RaggedSet> sets;
  for (std::int64_t set = 0; set + 1 < std::ssize(offsets); ++set) {
    if (offsets[set + 1] > offsets[set])
      sets.push_back({set, offsets[set], offsets[set + 1] - offsets[set]});
  }
  std::ranges::stable_sort(sets, std::greater{}, &RaggedSet::count);
  std::vector<RaggedDesign::Group> groups;
  std::int64_t room = 0;  // For more padding in the last group.
  for (const RaggedSet& set : sets) {
    const std::int64_t work = set.count + modes;
    if (groups.empty() || groups.back().length - set.count > room + work) {
      groups.push_back({{}, set.count, {}});
      room = 0;
    }
    room += work - (groups.back().length - set.count);
    groups.back().sets.push_back(set);
  }
  for (RaggedDesign::Group& group : groups) std::ranges::sort(group.sets, {}, &RaggedSet::number);
  return groups;
}

}  // namespace

void validate_offsets(std::span<const std::int64_t> offsets, std::int64_t points,
                      std::string_view name) {
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != points) {
    throw InputError(fmt::format(
        "{} must start with 0 and end with the number of points, {}, but {}", name, points,
        offsets.empty() ? "is empty"
                        : fmt::format("runs from {} to {}", offsets.front(), offsets.back())));
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    throw InputError(fmt::format(
        "{} falls from {} to {} at index {}; it holds where each set starts, not its length", name,
        fall[-1], *fall, fall - offsets.begin()));
  }
}

RaggedDesign choose_ragged_design(const Options& options, Indices offsets, bool is_double,
                                  const Hardware& hardware, double available_bytes) {
  validate(options, is_double);
  const std::int64_t modes = checked_product(options.modes, "the modes");
  RaggedDesign ragged{std::move(offsets)};
  ragged.groups = group_by_length(ragged.offsets, modes);
  double most_copies = 0;
  for (const RaggedDesign::Group& group : ragged.groups) {
    const auto length = static_cast<double>(group.length);
    const double per_set = static_cast<double>(options.batch) *
                               (length + static_cast<double>(modes)) * (is_double ? 16 : 8) +
                           8 * length * static_cast<double>(options.modes.size());
    most_copies = std::max(most_copies, static_cast<double>(group.sets.size()) * per_set);
  }
  ragged.memory_bytes = most_copies + 8 * static_cast<double>(ragged.offsets.back() *
                                                              (1 + std::ssize(options.modes)));
  for (RaggedDesign::Group& group : ragged.groups) {
    // The shortest set has the fewest independent numbers, and so needs the widest margin.
    const std::int64_t fewest = std::ranges::min(group.sets, {}, &RaggedSet::count).count;
    const Workload workload{is_double, group.length, std::ssize(group.sets), options.batch,
                            fewest < 1024 ? fewest : 0};
    group.design = choose_design(options, workload, hardware,
                                 std::max(available_bytes - ragged.memory_bytes, 1.0));
    ragged.memory_bytes += group.design.memory_bytes;
  }
  return ragged;
}

template <typename Real>
RaggedTransform<Real>::RaggedTransform(Device& device, Options options, RaggedDesign design)
    : Operator(device, sizeof(Real) == 8),
      options_(std::move(options)),
      design_(std::move(design)),
      modes_(checked_product(options_.modes, "the modes")),
      work_(device),
      weights_(device),
      padded_values_(device),
      group_coefficients_(device) {
  for (const RaggedDesign::Group& group : design_.groups) {
    groups_.push_back({Buffer<RaggedSet>(device, group.sets),
                       std::make_unique<TransformOperator<Real>>(device, options_, group.design)});
  }
}

template <typename Real>
void RaggedTransform<Real>::set_points(const Points& points) {
  points_ = points;
  weights_.clear();
  DevicePoints held(device());
  const bool is_addressable = points.count == 0 || device().can_address(points.axes[0]);
  if (!is_addressable) held.assign(points);
  const Points& own = is_addressable ? points : held.view();
  // Here, so that a message names a point by the caller's index.
  require_usable(device(), own, coordinate_maps(options_), "points");
  Buffer<double> padded(device());
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    const std::int64_t length = design_.groups[index].length;
    padded.resize(group.sets.size() * length * points.dimensions);
    work_.apply(group.sets.size(), length,
                PadPoints{{group.sets.data(), length, 1, points.count}, own, padded.data()});
    group.transform->set_points(
        Points::interleaved(padded.data(), length, points.dimensions, group.sets.size()));
    device().wait();
  }
}

template <typename Real>
void RaggedTransform<Real>::set_weights(std::span<const Real> weights) {
  if (!weights.empty() && std::ssize(weights) != points_.count) {
    throw InputError(fmt::format("weights has {} numbers, but there are {} points", weights.size(),
                                 points_.count));
  }
  weights_.upload(weights);
}

template <typename Real>
RaggedLayout RaggedTransform<Real>::layout_of(const Group& group, std::int64_t batch) {
  const std::int64_t length = group.transform->rows();
  padded_values_.resize(group.sets.size() * batch * length);
  if (group.sets.size() < design_.sets())
    group_coefficients_.resize(group.sets.size() * batch * modes_);
  return {group.sets.data(), length, batch, points_.count};
}

template <typename Real>
void RaggedTransform<Real>::type1(const Complex* values, Complex* coefficients,
                                  std::int64_t batch) {
  const bool is_one_group = groups_.size() == 1 && groups_.front().sets.size() == design_.sets();
  if (!is_one_group) device().zero(coefficients, design_.sets() * batch * modes_ * complex_bytes());
  for (const Group& group : groups_) {
    const RaggedLayout layout = layout_of(group, batch);
    const std::int64_t sets = group.sets.size();
    work_.apply(sets * batch, layout.length,
                PadValues<Real>{layout, values, weights_.empty() ? nullptr : weights_.data(),
                                padded_values_.data()});
    Complex* const own = is_one_group ? coefficients : group_coefficients_.data();
    group.transform->adjoint(padded_values_.data(), own, sets * batch);
    if (!is_one_group)
      work_.apply(sets, batch * modes_,
                  MoveSets<Real>{layout.sets, batch * modes_, true, own, coefficients});
  }
}

template <typename Real>
void RaggedTransform<Real>::type2(const Complex* coefficients, Complex* values,
                                  std::int64_t batch) {
  for (const Group& group : groups_) {
    const RaggedLayout layout = layout_of(group, batch);
    const std::int64_t sets = group.sets.size();
    const bool has_all = sets == design_.sets();
    if (!has_all)
      work_.apply(sets, batch * modes_,
                  MoveSets<Real>{layout.sets, batch * modes_, false, coefficients,
                                 group_coefficients_.data()});
    group.transform->forward(has_all ? coefficients : group_coefficients_.data(),
                             padded_values_.data(), sets * batch);
    work_.apply(sets * batch, layout.length,
                UnpadValues<Real>{layout, padded_values_.data(), values});
  }
}

template <typename Real>
void RaggedTransform<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  for (std::int64_t vector = 0; vector < count; ++vector)
    type2(input.as<Real>() + vector * columns(), output.as<Real>() + vector * rows(),
          options_.batch);
}

template <typename Real>
void RaggedTransform<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  for (std::int64_t vector = 0; vector < count; ++vector)
    type1(input.as<Real>() + vector * rows(), output.as<Real>() + vector * columns(),
          options_.batch);
}

template <typename Real>
double RaggedTransform<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  return design_.memory_bytes + Operator::bytes_needed(direction, count);
}

template <typename Real>
Points RaggedTransform<Real>::points_of(std::int64_t set) const {
  Points own = points_;
  own.count = design_.offsets[set + 1] - design_.offsets[set];
  const std::int64_t skipped = design_.offsets[set] * own.stride * (own.is_double ? 8 : 4);
  for (int axis = 0; axis < own.dimensions; ++axis)
    own.axes[axis] = static_cast<const std::byte*>(own.axes[axis]) + skipped;
  return own;
}

template <typename Real>
std::vector<Gridding> RaggedTransform<Real>::griddings(Direction /*direction*/) const {
  if (design_.groups.empty()) return {};
  const RaggedDesign::Group& group = design_.groups.front();
  return {
      {group.design.grid, points_of(std::ranges::max(group.sets, {}, &RaggedSet::count).number)}};
}

template <typename Real>
Numbers RaggedTransform<Real>::exact_sum(Direction direction,
                                         std::span<const std::complex<double>> input,
                                         std::int64_t count, const Indices& chosen) const {
  // Each set and vector of the batch is a plain transform, of which some outputs are wanted.
  struct Wanted {
    Indices outputs, places;
  };
  const Indices& offsets = design_.offsets;
  const bool is_forward = direction == Direction::forward;
  const std::int64_t batch = options_.batch;
  std::map<std::int64_t, Wanted> transforms;
  for (std::int64_t place = 0; place < std::ssize(chosen); ++place) {
    const std::int64_t length = is_forward ? points_.count : modes_;
    const std::int64_t line = chosen[place] / length, output = chosen[place] % length;
    const std::int64_t set = std::ranges::upper_bound(offsets, output) - offsets.begin() - 1;
    Wanted& wanted = transforms[is_forward ? set * batch + line : line];
    wanted.outputs.push_back(is_forward ? output - offsets[set] : output);
    wanted.places.push_back(place);
  }
  Numbers sums(count * chosen.size());
  for (const auto& [transform, wanted] : transforms) {
    const std::int64_t set = transform / batch;
    const Points own = points_of(set);
    const std::int64_t first =
        is_forward ? transform * modes_ : transform % batch * points_.count + offsets[set];
    const auto weights =
        weights_.empty() ? weights_.span() : weights_.span().subspan(offsets[set], own.count);
    for (std::int64_t vector = 0; vector < count && own.count > 0; ++vector) {
      const Numbers found = exact_transform<Real>(
          device(), direct_sum_for<double, double>(options_, own), weights, direction,
          input.subspan(vector * inputs(direction) + first, is_forward ? modes_ : own.count), 1,
          wanted.outputs);
      for (std::size_t index = 0; index < found.size(); ++index)
        sums[vector * chosen.size() + wanted.places[index]] = found[index];
    }
  }
  return sums;
}

template class RaggedTransform<float>;
template class RaggedTransform<double>;

}  // namespace nufft
