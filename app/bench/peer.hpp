#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <string>

#include "bench/bench.hpp"
#include "core/sizes.hpp"

namespace nufft::bench {

/// A problem for cuFINUFFT. Arrays are in the GPU's memory, with one per axis, in our axis order.
template <typename Real>
struct PeerProblem {
  int type = 1;  ///< Types 1 and 3 have the sign +1, and type 2 has -1.
  int dimensions = 0;
  Shape modes{};
  double tolerance = 0;
  std::int64_t batch = 1;
  std::int64_t sets = 1;  ///< With several, execution is a loop that sets points and executes.
  std::int64_t points = 0;
  std::array<Real*, max_dimensions> coordinates{};
  std::int64_t targets = 0;
  std::array<Real*, max_dimensions> target_coordinates{};
  std::complex<Real>* values = nullptr;
  std::complex<Real>* coefficients = nullptr;
  bool time_planning = false;
};

/// The library that the build was pointed at; empty if none.
std::string peer_library();

/// Fills in the row's peer with the best of its methods 1, 2 and 3 at upsampling 2 and 1.25.
/// `error` judges the output that it has just written. Without a peer or a GPU it does nothing.
template <typename Real>
void measure_peer(Device& device, const PeerProblem<Real>& problem,
                  const std::function<double()>& error, Row& row);

}  // namespace nufft::bench
