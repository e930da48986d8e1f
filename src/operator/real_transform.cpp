#include "operator/real_transform.hpp"

#include <algorithm>

#include "operator/exact_sum.hpp"
#include "transform/point_steps.hpp"

namespace nufft {
namespace {

RealDesign design_with(const Options& whole, RealEnd end, std::int64_t last_modes,
                       Workload workload, const Hardware& hardware, double available_bytes) {
  RealDesign real{end, end == RealEnd::modes && last_modes < whole.modes.back(), whole};
  real.options.modes.back() = last_modes;
  const double points = static_cast<double>(workload.points) * static_cast<double>(workload.sets);
  const double modes = static_cast<double>(checked_product(real.options.modes, "the modes")) *
                       static_cast<double>(workload.sets);
  // The phase factors, and the values of the complex transform, are each this many to a point.
  const int copies = real.mirrors_points ? 2 : end == RealEnd::values ? 1 : 0;
  const auto batch = static_cast<double>(workload.batch);
  real.memory_bytes = workload.complex_bytes() * (batch * modes + copies * (batch + 1) * points) +
                      4 * copies * (1 + copies) * points * static_cast<double>(whole.modes.size());
  if (real.mirrors_points) {
    workload.points *= 2;
    real.options.expected_points *= 2;
  }
  real.design = choose_design(real.options, workload, hardware,
                              std::max(available_bytes - real.memory_bytes, 1.0));
  real.memory_bytes += real.design.memory_bytes;
  // In cycles per field of view, the period is still that of the caller's modes.
  for (GridAxis& axis : std::span(real.design.grid.axes).first(real.design.grid.dimensions))
    axis.map = coordinate_maps(whole)[axis.coordinate];
  return real;
}

/// Mirroring about another origin would round the coordinates.
bool may_mirror(const Options& options, const Workload& workload) {
  return workload.sets == 1 && options.modes.back() >= 16 &&
         std::ranges::all_of(options.origin, [](double origin) { return origin == 0; });
}

bool mirroring_pays(const Options& options, const Workload& workload, const Hardware& hardware) {
  const auto seconds = [&](std::int64_t last_modes, std::int64_t points) {
    const RealDesign real =
        design_with(options, RealEnd::modes, last_modes, workload, hardware, HUGE_VAL);
    Workload inner = workload;
    inner.points = points;
    return cost_model(hardware).gridding_seconds(real.design.grid, inner, hardware);
  };
  // The steps around it pass over the values too, which about as many points again would cover.
  return seconds(divide_up<std::int64_t>(options.modes.back(), 2), 3 * workload.points) <
         seconds(options.modes.back(), workload.points);
}

}  // namespace

RealDesign choose_real_design(const Options& options, RealEnd end, const Workload& workload,
                              const Hardware& hardware, double available_bytes) {
  validate(options, workload.is_double);
  const std::int64_t last = options.modes.back();
  if (end == RealEnd::values ||
      (may_mirror(options, workload) && mirroring_pays(options, workload, hardware))) {
    RealDesign halved = design_with(
        options, end, end == RealEnd::values ? last / 2 + 1 : divide_up<std::int64_t>(last, 2),
        workload, hardware, available_bytes);
    // A direct sum takes its periods from its modes, so it needs them all.
    if (halved.design.gridding) return halved;
  }
  return design_with(options, end, last, workload, hardware, available_bytes);
}

Shape coefficient_shape(Shape modes, RealEnd end) {
  if (end == RealEnd::values) modes.back() = modes.back() / 2 + 1;
  return modes;
}

template <typename Real>
RealTransform<Real>::RealTransform(Device& device, Options options, const RealDesign& design)
    : Operator(device, sizeof(Real) == 8),
      options_(std::move(options)),
      design_(design),
      axis_{options_.modes.back(), design.options.modes.back(), options_.mode_order},
      inner_(device, design.options, design.design),
      work_(device),
      shifts_(device),
      inner_values_(device),
      inner_coefficients_(device) {}

template <typename Real>
std::int64_t RealTransform<Real>::columns() const {
  return lines(1) * (design_.end == RealEnd::values ? axis_.half() : axis_.modes);
}

template <typename Real>
void RealTransform<Real>::find_shifts(const Points& points,
                                      std::initializer_list<std::int64_t> modes) {
  const std::int64_t total = points.sets * points.count;
  shifts_.leave_to_graphs();
  shifts_.resize(std::ssize(modes) * total);
  PointPhases<Real> phases{points, coordinate_maps(options_), {}, shifts_.data()};
  for (const std::int64_t mode : modes) {
    phases.frequency[points.dimensions - 1] = static_cast<double>(options_.sign * mode);
    work_.apply(1, total, phases);
    phases.phases += total;
  }
}

template <typename Real>
void RealTransform<Real>::set_points(const Points& points) {
  validate_points(points, options_);
  points_ = points;
  weights_ = {};
  if (design_.end == RealEnd::modes && !design_.mirrors_points) return inner_.set_points(points);

  DevicePoints held(device());
  const bool is_addressable = points.count == 0 || device().can_address(points.axes[0]);
  if (!is_addressable) held.assign(points);
  const Points& own = is_addressable ? points : held.view();
  Buffer<double> both(device());
  if (design_.mirrors_points) {
    both.resize(2 * own.count * own.dimensions);
    work_.apply(own.dimensions, own.count, MirrorPoints{own, both.data()});
    inner_.set_points(Points::interleaved(both.data(), 2 * own.count, own.dimensions));
    const std::int64_t lower = axis_.inner_modes / 2 - axis_.modes / 2;
    find_shifts(own, {lower, lower + axis_.inner_modes});
  } else {
    inner_.set_points(own);
    find_shifts(own, {axis_.inner_modes / 2});
  }
  device().wait();
}

template <typename Real>
void RealTransform<Real>::set_weights(std::span<const Real> weights) {
  if (!design_.mirrors_points || std::ssize(weights) != points_.count) {
    inner_.set_weights(weights);
  } else {
    const Buffer<Real> both(device(), 2 * points_.count);
    for (const std::int64_t first : {std::int64_t{0}, points_.count})
      device().copy(both.data() + first, weights.data(), both.bytes() / 2);
    inner_.set_weights(both.span());
    device().wait();
  }
  weights_ = weights;
}

template <typename Real>
void RealTransform<Real>::make_room(std::int64_t count) {
  inner_coefficients_.resize(count * inner_.columns());
  if (!shifts_.empty()) inner_values_.resize(count * inner_.rows());
}

template <typename Real>
void RealTransform<Real>::type1(RealArray<const Real> values, Complex* half_spectrum,
                                std::int64_t count) {
  make_room(count);
  work_.apply(count, rows(),
              ShiftRealValues<Real>{shifts(count / sets()), values, inner_values_.data()});
  inner_.adjoint(inner_values_.data(), inner_coefficients_.data(), count);
  work_.apply(lines(count), axis_.half(),
              TakeHalfSpectrum<Real>{axis_, inner_coefficients_.data(), half_spectrum});
}

template <typename Real>
void RealTransform<Real>::type2(const Complex* half_spectrum, RealArray<Real> values,
                                std::int64_t count) {
  make_room(count);
  work_.apply(lines(count), axis_.inner_modes,
              GiveHalfSpectrum<Real>{axis_, half_spectrum, inner_coefficients_.data()});
  inner_.forward(inner_coefficients_.data(), inner_values_.data(), count);
  work_.apply(count, rows(),
              UnshiftRealValues<Real>{shifts(count / sets()), inner_values_.data(), values});
}

template <typename Real>
void RealTransform<Real>::type1(const Complex* values, RealArray<Real> coefficients,
                                std::int64_t count) {
  make_room(count);
  if (design_.mirrors_points) {
    work_.apply(count, rows(), MirrorValues<Real>{shifts(1), values, inner_values_.data()});
    values = inner_values_.data();
  }
  inner_.adjoint(values, inner_coefficients_.data(), count);
  work_.apply(lines(count), axis_.modes,
              UnpackRealModes<Real>{axis_, inner_coefficients_.data(), coefficients});
}

template <typename Real>
void RealTransform<Real>::type2(RealArray<const Real> coefficients, Complex* values,
                                std::int64_t count) {
  make_room(count);
  work_.apply(lines(count), axis_.inner_modes,
              PackRealModes<Real>{axis_, coefficients, inner_coefficients_.data()});
  if (!design_.mirrors_points) return inner_.forward(inner_coefficients_.data(), values, count);
  inner_.forward(inner_coefficients_.data(), inner_values_.data(), count);
  work_.apply(count, rows(), JoinMirroredValues<Real>{shifts(1), inner_values_.data(), values});
}

template <typename Real>
void RealTransform<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  if (design_.end == RealEnd::values)
    return type2(input.as<Real>(), {static_cast<Real*>(output.data()), true}, count);
  type2({static_cast<const Real*>(input.data()), true}, output.as<Real>(), count);
}

template <typename Real>
void RealTransform<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  if (design_.end == RealEnd::values)
    return type1({static_cast<const Real*>(input.data()), true}, output.as<Real>(), count);
  type1(input.as<Real>(), {static_cast<Real*>(output.data()), true}, count);
}

template <typename Real>
double RealTransform<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  return inner_.bytes_needed(direction, count) + bytes_of(count, inner_.rows() + inner_.columns()) +
         static_cast<double>(shifts_.bytes()) + Operator::bytes_needed(direction, count);
}

template <typename Real>
std::vector<Gridding> RealTransform<Real>::griddings(Direction /*direction*/) const {
  return {{design_.design.grid, points_}};
}

/// It shares none of the steps above: half a spectrum is taken as part of a longer last axis.
template <typename Real>
Numbers RealTransform<Real>::exact_sum(Direction direction,
                                       std::span<const std::complex<double>> input,
                                       std::int64_t count, const Indices& chosen) const {
  const bool has_real_values = design_.end == RealEnd::values;
  const bool takes_real = has_real_values == (direction == Direction::adjoint);
  auto sum = direct_sum_for<double, double>(options_, points_);
  Numbers terms(input.begin(), input.end());
  for (std::size_t index = 0; index < terms.size() && takes_real; ++index) terms[index].imag(0);

  Indices outputs = chosen;
  if (has_real_values) {
    const std::int64_t half = axis_.half();
    sum.modes[points_.dimensions - 1] = 2 * half;
    const auto longer_index = [&](std::int64_t index) {
      return index / half * 2 * half + index_of_mode(index % half, 2 * half, axis_.order);
    };
    if (direction == Direction::adjoint) {
      std::ranges::transform(chosen, outputs.begin(), longer_index);
    } else {
      terms.assign(2 * input.size(), 0);
      for (std::int64_t index = 0; index < std::ssize(input); ++index)
        terms[longer_index(index)] = input[index] * (index % half > 0 ? 2.0 : 1.0);
    }
  }
  Numbers sums = exact_transform(device(), sum, weights_, direction, terms, count, outputs);
  for (std::size_t index = 0; index < sums.size() && !takes_real; ++index) sums[index].imag(0);
  return sums;
}

template class RealTransform<float>;
template class RealTransform<double>;

}  // namespace nufft
