// The public face of the periodogram: checks, and a result in any memory.

#include <fmt/format.h>

#include "backend/budget.hpp"
#include "fields/series/library/search_team.hpp"
#include "transform/staging.hpp"

namespace nufft::series {

template <Precision Real>
class Periodogram<Real>::State {
 public:
  explicit State(const PeriodogramOptions& given)
      : options(given), device(open_device(given.compute)) {
    validate(options, sizeof(Real) == 8);
  }

  void admit(const LightCurves& curves) const {
    validate(curves, options.frequency);
    require_memory(
        "the periodogram",
        team_bytes(options, sizeof(Real) == 8, longest_curve(curves), device->hardware()),
        available_bytes(*device, options.compute, device->held_bytes()));
  }

  PeriodogramOptions options;
  std::unique_ptr<Device> device;
  SearchTeam<Real> search{*device, options};
  Staging<Real> output{*device};
};

template <Precision Real>
Periodogram<Real>::Periodogram(const PeriodogramOptions& options)
    : state_(std::make_unique<State>(options)) {}
template <Precision Real>
Periodogram<Real>::Periodogram(Periodogram&&) noexcept = default;
template <Precision Real>
Periodogram<Real>& Periodogram<Real>::operator=(Periodogram&&) noexcept = default;
template <Precision Real>
Periodogram<Real>::~Periodogram() = default;

template <Precision Real>
void Periodogram<Real>::power(const LightCurves& curves, std::span<Real> result) {
  state_->admit(curves);
  const std::int64_t count = state_->options.frequency.count;
  if (std::ssize(result) != checked_product({curve_count(curves), count}, "the power")) {
    throw InputError(
        fmt::format("the result has {} numbers, but there are {} curves of {} frequencies",
                    result.size(), curve_count(curves), count));
  }
  state_->search.run(curves, state_->output.output(result), 1, 0);
  state_->output.deliver();
}

template <Precision Real>
std::vector<Peak> Periodogram<Real>::peaks(const LightCurves& curves, std::int64_t count) {
  if (count < 1 || count > max_peaks)
    throw InputError(fmt::format("peaks must be from 1 to {}, not {}", max_peaks, count));
  state_->admit(curves);
  return state_->search.run(curves, nullptr, 1, count);
}

template class Periodogram<float>;
template class Periodogram<double>;

}  // namespace nufft::series
