#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/lane.hpp"
#include "job/ranks.hpp"

namespace nufft::job {

/// The devices of this process, and its place among those that share one result.
struct Crew {
  /// Opens this rank's devices. Throws a DeviceError for one that is absent.
  Crew(const Job& job, const Ranks& world);
  /// From here on, all these ranks work on every result together. They must all call it.
  void share_with(const Ranks& world);
  /// Gives each lane, with its share of the memory, to a crew of its own.
  std::vector<Crew> split();

  Ranks ranks;
  std::vector<Lane> lanes;
  Budget budget;
  std::vector<int> lane_ranks;  ///< The rank of each of the `budget.all_lanes`.
  int first_lane = 0;           ///< Of this rank, among those.

  std::string backend;      ///< "gpu", "cpu" or "direct".
  std::string description;  ///< Such as "gpu, NVIDIA H100 (device 0)", with the reason for it.

 private:
  Crew(const Crew& whole, Lane lane);
};

}  // namespace nufft::job
