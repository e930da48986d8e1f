// Between the structs of the C interface and those of the C++ one.

#pragma once

#include "bindings/c/boundary.hpp"
#include "nufft/options.hpp"
#include "nufft/plan.hpp"

namespace nufft::c {

/// The caller's options as this version has them, whichever release's header it was built with.
nufft_options complete(const nufft_options* given);

Options to_cpp(const nufft_options& given);
/// Type 3's options have no modes, so the dimensions come apart.
nufft_options to_c(const Options& options, int dimensions, int precision);
nufft_info to_c(const PlanInfo& info);

/// From the members that all option structs name alike.
template <typename Struct>
Compute compute_of(const Struct& given) {
  return {.backend = static_cast<Backend>(within(given.backend, 0, NUFFT_DIRECT, "backend")),
          .device = given.device,
          .stream = given.stream,
          .threads = given.threads,
          .deterministic = given.deterministic != 0,
          .memory_limit = given.memory_limit};
}

}  // namespace nufft::c
