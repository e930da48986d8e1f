// What the public plans that stand on an operator share.

#pragma once

#include <fmt/format.h>

#include <memory>

#include "backend/budget.hpp"
#include "backend/stream.hpp"
#include "core/build_info.hpp"
#include "plan/planner.hpp"

namespace nufft {

/// The operator is made anew for each set of points.
template <typename Map>
struct PlanState {
  PlanState(const Options& given, bool is_double)
      : options(given), device(open_device(given.compute)) {
    validate(options, is_double);
    if (options.external_workspace)
      throw InputError("this plan holds its own workspace; leave external_workspace off");
  }

  [[nodiscard]] Map& map() const {
    if (!made) throw InputError("the plan has no points; call set_points first");
    return *made;
  }

  /// Drops the operator, and gives the memory that the next one may have.
  double start_again() {
    made.reset();
    return available_bytes(*device, options.compute);
  }

  void set_stream([[maybe_unused]] void* stream) const {
    if constexpr (built_with_cuda) {
      if (device->is_gpu()) cuda::set_stream(*device, stream);
    }
  }

  /// How many vectors the lengths imply, where one has these many values and coefficients.
  static std::int64_t count_vectors(std::size_t values, std::int64_t values_each,
                                    std::size_t coefficients, std::int64_t coefficients_each) {
    const std::size_t vectors = coefficients_each == 0 ? 0 : coefficients / coefficients_each;
    if (vectors * coefficients_each == coefficients && vectors * values_each == values)
      return static_cast<std::int64_t>(vectors);
    throw InputError(fmt::format(
        "values has {} numbers and coefficients {}, which is not the same multiple of {} and {}",
        values, coefficients, values_each, coefficients_each));
  }

  [[nodiscard]] PlanInfo describe_with(const Design& design) const {
    PlanInfo info = describe(design, options, device->hardware());
    info.memory_bytes = device->held_bytes();
    return info;
  }

  Options options;
  std::unique_ptr<Device> device;
  std::unique_ptr<Map> made;
};

}  // namespace nufft
