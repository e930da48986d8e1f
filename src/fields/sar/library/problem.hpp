#pragma once

#include <cstdint>
#include <string>

#include "fields/sar/library/band.hpp"
#include "fields/sar/library/design.hpp"
#include "fields/sar/library/survey.hpp"

namespace nufft::sar {

/// A surveyed backprojection.
struct Problem {
  Survey survey;
  Band band;
  BackprojectionOptions options;
  BackprojectionMethod method = BackprojectionMethod::direct;
};

/// How an Imager uses its device's memory.
struct Footprint {
  std::int64_t block = 1;       ///< Pulses compressed at a time.
  double bytes = 0;             ///< More than is available only when the least block does not fit.
  double merge_bytes = 0;       ///< The part of those for merged pulses; 0 for the direct method.
  double projection_bytes = 0;  ///< What projecting adds to them.
};

/// The largest part of a problem that an Imager will be given, and what it may hold.
struct PartSize {
  std::int64_t pulses = 0, pixels = 0;
  double available_bytes = 0;
  std::int64_t least_block = 1;
  bool projects = false;  ///< Whether `Footprint::projection_bytes` must fit too.
};

/// For the direct method.
Footprint choose_footprint(const Problem& problem, const Design& design, const Hardware& hardware,
                           const PartSize& size);

struct ImagingPlan {
  Design design;
  Footprint footprint;
  std::string method;  ///< For the summary: which was taken, and why.
};

/// Chooses between the direct and the factorised method, as the problem allows. Throws like
/// `choose_design`.
ImagingPlan choose_plan(const Problem& problem, bool is_double, const Hardware& hardware,
                        const PartSize& size, bool sums_every_term = false);

}  // namespace nufft::sar
