#include "fields/sar/library/problem.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/sar/library/factorised/factoriser.hpp"

namespace nufft::sar {
namespace {

/// Fewer than a GPU's, so that a block's table has a chance to stay in cache.
constexpr std::int64_t host_block_pulses = 64;

/// Below this many pixel-pulses the direct method takes about as long as planning the other.
double least_work_to_merge(const Hardware& hardware) { return hardware.is_gpu ? 3e10 : 2e8; }

/// By the first pulses of the aperture. Each run is planned anew when its turn comes.
std::optional<MergePlan> preview_merging(const Problem& problem, const PartSize& size,
                                         const MergeSetting& setting) {
  const Survey& survey = problem.survey;
  std::vector<AntennaPair> antennas;
  for (const Track& track : survey.first_tracks) {
    if (std::ssize(antennas) == size.pulses) break;
    antennas.push_back({track.transmitter - survey.centre(), track.receiver - survey.centre()});
  }
  return choose_merge_plan(antennas, TreeShape::estimate(survey, size.pixels), setting);
}

std::string describe(const MergePlan& plan) {
  const MergeLevel& last = plan.levels.back();
  return fmt::format(
      "factorised: runs of about {} pulses merge in {} level{} into {} for each square of {} "
      "pixels",
      plan.pulses, plan.levels.size(), plan.levels.size() == 1 ? "" : "s", last.count,
      least_square_edge << last.tier);
}

/// Replaces a direct plan, or adds to its `method` why not.
void try_merging(const Problem& problem, const Hardware& hardware, const PartSize& size,
                 ImagingPlan& plan) {
  const auto design = choose_merging_design(problem.survey, problem.band, problem.options,
                                            plan.design.is_double, hardware);
  if (!design) {
    plan.method += ", since merging pulses cannot keep this tolerance or interpolation";
    return;
  }
  // The factorised method has a RangeCompressor of its own, whose profiles are a little longer.
  PartSize half = size;
  half.available_bytes /= 2;
  Footprint footprint = choose_footprint(problem, *design, hardware, half);
  footprint.bytes += 1.5 * compressor_bytes(*design, problem.band, hardware, footprint.block);
  // More than this gains little.
  const double spare =
      std::min(size.available_bytes - footprint.bytes, hardware.is_gpu ? 0x1p34 : 0x1p32);
  constexpr double slack = 1.5;
  const auto merging =
      preview_merging(problem, size, merge_setting(problem, *design, hardware, spare / slack));
  if (!merging) {
    plan.method +=
        ", since the flight path is too rough or too close to merge pulses, or memory is short";
  } else if (is_worth_merging(*merging, problem.method)) {
    footprint.merge_bytes = std::min(spare, 2 * merging->bytes);
    footprint.bytes += footprint.merge_bytes;
    plan = {*design, footprint, describe(*merging)};
  }
}

}  // namespace

Footprint choose_footprint(const Problem& problem, const Design& design, const Hardware& hardware,
                           const PartSize& size) {
  const Survey& survey = problem.survey;
  const double complex_bytes = design.is_double ? 16 : 8;
  const auto pixels = static_cast<double>(size.pixels);
  const auto tones = static_cast<double>(problem.band.size());
  double fixed = static_cast<double>(size.pulses) *
                 (sizeof(Pulse) + (problem.band.varies ? tones * sizeof(double) : 0));
  if (!design.gridding) {
    return {std::max<std::int64_t>(size.pulses, 1),
            fixed + tones * sizeof(Tone) + pixels * sizeof(ExactPoint)};
  }

  fixed += pixels *
           (survey.coordinates_per_pixel * sizeof(double) + (survey.has_dwell ? sizeof(Dwell) : 0));
  if (hardware.is_gpu) {
    // Partial images, and a flag for each square of each.
    const double partial = static_cast<double>(partial_image_pixels(size.pixels));
    fixed += complex_bytes * partial + (pixels + partial) / 128 + 64;
  }
  const double table_bytes =
      static_cast<double>(design.cells) * design.planes() * sizeof(Slot<float>);
  const double sum_bytes = hardware.is_gpu ? 16.0 * design.cells * design.terms : 0;
  for (std::int64_t most = hardware.is_gpu ? max_block_pulses : host_block_pulses;; most /= 2) {
    // Blocks of about one size, rather than a short last one.
    const std::int64_t block =
        size.pulses == 0 ? 1 : divide_up(size.pulses, divide_up(size.pulses, most));
    const double bytes = fixed + static_cast<double>(block) * table_bytes +
                         compressor_bytes(design, problem.band, hardware, block);
    const double projection_bytes = static_cast<double>(block) * sum_bytes + pixels / 128 + 64;
    // A block of more than 2 GiB gains nothing.
    if (block > 1 && bytes > fixed + 0x1p31) continue;
    if (block <= size.least_block ||
        bytes + (size.projects ? projection_bytes : 0) <= size.available_bytes) {
      return {.block = block, .bytes = bytes, .projection_bytes = projection_bytes};
    }
  }
}

ImagingPlan choose_plan(const Problem& problem, bool is_double, const Hardware& hardware,
                        const PartSize& size, bool sums_every_term) {
  BackprojectionOptions options = problem.options;
  if (sums_every_term) options.compute.backend = Backend::direct;
  const Design design = choose_design(problem.survey, problem.band, options, is_double, hardware);
  ImagingPlan plan{design, choose_footprint(problem, design, hardware, size), "direct"};
  const double work = static_cast<double>(size.pulses) * static_cast<double>(size.pixels);
  const bool may_merge =
      problem.method == BackprojectionMethod::factorised ||
      (problem.method == BackprojectionMethod::automatic && work >= least_work_to_merge(hardware));
  if (design.gridding && may_merge && plan.footprint.bytes <= size.available_bytes)
    try_merging(problem, hardware, size, plan);
  return plan;
}

}  // namespace nufft::sar
