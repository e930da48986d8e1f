#include "fields/sar/library/factorised/merge_plan.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

#include "core/sizes.hpp"
#include "fields/sar/library/cell_fit.hpp"
#include "nufft/i0.hpp"

namespace nufft::sar {
namespace {

using std::numbers::pi;

constexpr double track_share = 0.35, along_share = 0.45, shift_share = 0.12, rounding_share = 0.08;
constexpr std::int64_t least_run_pulses = 32;
constexpr int highest_last_tier = 6;
/// The track is continued for half a window beyond each end of the run, which is 2 long. Wider
/// spacings would take its polynomial too far.
constexpr double widest_spacing = 0.25;

/// The cost model: the seconds that each kind of work takes. Only their ratios matter. A CPU's are
/// one thread's, and are mostly arithmetic. On a GPU each batch of squares takes several launches.
struct Costs {
  double pixel_pulse;  ///< Adding one pulse to one pixel.
  double pixel;        ///< Listing a pixel of the last level, and adding it to the image.
  double cell;         ///< Tabulating one range cell.
  double sample;       ///< Shifting and merging one sample of a row.
  double row;          ///< Finding a row's shift.
  double square;       ///< Starting the work on a batch of squares.
};
constexpr Costs cpu_costs{3e-9, 5e-8, 6e-9, 4e-9, 6e-7, 2e-6};
constexpr Costs gpu_costs{1.5e-12, 8e-11, 3e-11, 1.2e-11, 1e-9, 3e-5};

double distance_to(const Bounds& box, const Vector3& point) {
  const Vector3 outside = absolute(point - box.middle()) - box.half();
  return length({std::max(outside.x, 0.0), std::max(outside.y, 0.0), std::max(outside.z, 0.0)});
}

/// `steps` + 1 points along each of the first two axes of the box, on its bottom and its top.
std::vector<Vector3> lattice(const Bounds& box, int steps) {
  const Vector3 step = (box.highest - box.lowest) * (1.0 / steps);
  std::vector<Vector3> points;
  for (int index = 0; index < (steps + 1) * (steps + 1); ++index) {
    const int row = index / (steps + 1);
    for (const double z : {box.lowest.z, box.highest.z}) {
      points.push_back(
          {box.lowest.x + step.x * (index % (steps + 1)), box.lowest.y + step.y * row, z});
    }
  }
  return points;
}

/// How fast range changes along the track differs from pixel to pixel. On each axis, this is the
/// most by which it differs per metre, in metres per unit of the track's variable.
Vector3 doppler_slopes(const SmoothTrack& track, int degree, const Bounds& box) {
  constexpr double step = 1e-3;
  const std::vector<Vector3> points = lattice(box, 4);
  Bounds slopes;
  for (const double place : {-1.0, -0.5, 0.0, 0.5, 1.0}) {
    const AntennaPair here = track.at(place, degree);
    const AntennaPair next = track.at(place + step, degree);
    for (const Vector3& point : points) {
      Vector3 slope;
      for (const int antenna : {0, 1}) {
        const Vector3 path = here[antenna] - point;
        const Vector3 velocity = (next[antenna] - here[antenna]) * (1 / step);
        const Vector3 across = velocity - path * (dot(velocity, path) / dot(path, path));
        slope = slope + across * (0.5 / length(path));
      }
      slopes.include(absolute(slope));
    }
  }
  return slopes.highest;
}

/// Covers the places from `lowest` to `highest`, with half a window more at each end.
MergeLevel lay_out(int tier, double spacing, double lowest, double highest,
                   const TrackWindow& window) {
  const double count = std::ceil((highest - lowest) / spacing) + window.width;
  return {tier, (lowest + highest - spacing * (count - 1)) / 2, spacing,
          static_cast<std::int32_t>(std::min(count, 1e9))};
}

/// The narrowest range window for so many levels, if its rounding allows any.
std::optional<WindowPasses> choose_shifts(const Design& design, int levels) {
  const double angle = pi / design.oversampling;
  for (int width = min_width; width <= max_width<double>; ++width) {
    const double beta = choose_beta(width, design.oversampling, true);
    if (alias_error(width, beta, angle) > shift_share * design.merge_error / levels) continue;
    const WindowPasses shifts{width, beta, levels, i0(beta)};
    const double rounding =
        shifts.gain(0) / shifts.gain(angle / (2 * pi)) * (design.is_double ? 0x1p-53 : 0x1p-24);
    if (rounding > rounding_share * design.merge_error) break;
    return shifts;
  }
  return {};
}

/// Compares the ways to merge one run.
class RunPlanner {
 public:
  RunPlanner(std::span<const AntennaPair> antennas, const SmoothTrack& track,
             const TreeShape& shape, const MergeSetting& setting)
      : track_(track),
        shape_(shape),
        setting_(setting),
        pulses_(std::ssize(antennas)),
        range_slopes_(range_slopes(antennas, shape.whole)) {
    for (const AntennaPair& pair : antennas) {
      nearest_ = std::min(
          {nearest_, distance_to(shape.whole, pair[0]), distance_to(shape.whole, pair[1])});
    }
  }

  /// `shifts` holds the range window for 1, 2... levels.
  [[nodiscard]] std::optional<MergePlan> best(std::span<const WindowPasses> shifts) const {
    std::optional<MergePlan> best;
    // Closer than this, a few points no longer stand for the whole image.
    if (!(nearest_ > length(shape_.whole.half()))) return best;
    for (int first = 0; first < std::ssize(shape_.tiers); ++first) {
      // An antenna that lies off the track sees a square from a slightly different direction.
      const double radians_per_metre_off =
          setting_.radians_per_metre * length(shape_.tiers[first].half) / nearest_;
      const auto degree =
          track_.degree_within(track_share * setting_.design.merge_error / radians_per_metre_off);
      if (!degree) break;
      const Vector3 slopes = doppler_slopes(track_, *degree, shape_.whole);
      for (int last = std::min(first, highest_last_tier); last >= 0; --last) {
        const int levels = std::min<int>(1 + (first - last + 1) / 2, std::ssize(shifts));
        if (levels == 1 && last != first) break;
        MergePlan plan = with_tiers(first, last, slopes, shifts[levels - 1]);
        plan.degree = *degree;
        if (plan.bytes <= setting_.available_bytes && (!best || plan.seconds < best->seconds))
          best = plan;
      }
    }
    return best;
  }

 private:
  [[nodiscard]] double row_length(int tier) const {
    const Vector3 half = shape_.tiers[tier].half;
    return 2 * std::min(dot(range_slopes_, half), length(half)) *
               setting_.design.scale.cells_per_metre +
           32;
  }

  [[nodiscard]] MergePlan with_tiers(int first, int last, const Vector3& slopes,
                                     const WindowPasses& shifts) const {
    const int levels = shifts.passes;
    MergePlan plan{
        .pulses = pulses_,
        .levels = {},
        .window = TrackWindow::within(along_share * setting_.design.merge_error / levels),
        .shifts = shifts};
    double lowest = -1, highest = 1;
    for (int index = 0; index < levels; ++index) {
      const int tier = index == 0 ? first : first - (first - last) * index / (levels - 1);
      const double radians = setting_.radians_per_metre * dot(slopes, shape_.tiers[tier].half);
      const double spacing = std::min(pi / (TrackWindow::oversampling * radians), widest_spacing);
      const MergeLevel& level =
          plan.levels.emplace_back(lay_out(tier, spacing, lowest, highest, plan.window));
      lowest = level.first;
      highest = level.place(level.count - 1);
    }
    for (plan.batch = choose_batch(plan);; plan.batch /= 2) {
      add_costs(plan);
      if (plan.batch == 1 || plan.bytes <= setting_.available_bytes) break;
    }
    return plan;
  }

  [[nodiscard]] int choose_batch(const MergePlan& plan) const {
    const Hardware& hardware = setting_.hardware;
    const int last = plan.levels.back().tier;
    const int before = plan.levels.size() > 1 ? plan.levels[plan.levels.size() - 2].tier
                                              : static_cast<int>(shape_.tiers.size()) - 1;
    const double wanted_pixels = hardware.is_gpu ? 0x1p22 : 0x1p14 * hardware.threads;
    const double edge = std::ldexp(least_square_edge, last);
    const double most = std::ceil(shape_.tiers[last].squares / shape_.tiers[before].squares);
    return static_cast<int>(
        std::max(1.0, std::min({wanted_pixels / (edge * edge), most,
                                max_batch_rows / 2.0 / plan.levels.back().count})));
  }

  void add_costs(MergePlan& plan) const {
    const Costs& costs = setting_.hardware.is_gpu ? gpu_costs : cpu_costs;
    const double whole_length = row_length(static_cast<int>(shape_.tiers.size()) - 1);
    auto rows = static_cast<double>(pulses_);
    plan.direct_seconds = rows * (shape_.pixels * costs.pixel_pulse + whole_length * costs.cell);
    plan.seconds = rows * whole_length * costs.sample + 200 * costs.square;
    double samples = rows * whole_length, shifted = 0, most_rows = 0;
    for (const MergeLevel& level : plan.levels) {
      const double length = row_length(level.tier);
      const double batch = &level == &plan.levels.back() ? plan.batch : 1;
      const double merged =
          std::max<double>(rows, level.count) * (length * costs.sample + costs.row);
      plan.seconds += shape_.tiers[level.tier].squares * (merged + costs.square / batch);
      shifted = std::max(shifted, batch * rows * length);
      most_rows = std::max({most_rows, batch * rows, batch * level.count});
      rows = level.count;
      samples += batch * rows * length;
    }
    const int last = plan.levels.back().tier;
    const double edge = std::ldexp(least_square_edge, last);
    const double blocks = std::ceil(rows / max_block_pulses);
    plan.seconds += shape_.pixels * rows * costs.pixel_pulse +
                    shape_.tiers[last].squares *
                        (blocks * edge * edge * costs.pixel + rows * row_length(last) * costs.cell +
                         (1 + blocks) * costs.square / plan.batch);
    // The last level has a table, a list of pixels, an image, and on a GPU partial images.
    const double pixels = plan.batch * edge * edge;
    const double images = pixels + (setting_.hardware.is_gpu ? std::min(16 * pixels, 0x1p21) : 0);
    const double table = plan.batch * rows * row_length(last) * setting_.design.planes() * 16;
    plan.bytes = (samples + shifted + images) * (setting_.design.is_double ? 16 : 8) + table +
                 25 * pixels + 1024 * most_rows;
  }

  const SmoothTrack& track_;
  const TreeShape& shape_;
  const MergeSetting& setting_;
  std::int64_t pulses_;
  Vector3 range_slopes_;
  double nearest_ = HUGE_VAL;
};

/// The largest error of a level's interpolation to one place, for the corners of squares with this
/// half size around the centres.
double interpolation_error(const MergePlan& plan, const MergeLevel& level, const SmoothTrack& track,
                           double place, std::span<const Vector3> centres, const Vector3& half,
                           double radians_per_metre) {
  std::vector<std::pair<AntennaPair, double>> terms{{track.at(place, plan.degree), -1}};
  const double position = (place - level.first) / level.spacing;
  const auto first = static_cast<int>(std::ceil(position - plan.window.width / 2.0));
  for (int pulse = std::max(first, 0); pulse <= first + plan.window.width && pulse < level.count;
       ++pulse) {
    terms.emplace_back(track.at(level.place(pulse), plan.degree), plan.window(position - pulse));
  }
  const std::vector<Vector3> corners = lattice({half * -1, half}, 1);
  double worst = 0;
  for (const Vector3& centre : centres) {
    for (const Vector3& corner : corners) {
      std::complex<double> sum;
      for (const auto& [pair, weight] : terms) {
        const Antenna antennas[] = {{pair[0] - centre, length(pair[0] - centre)},
                                    {pair[1] - centre, length(pair[1] - centre)}};
        sum += weight * std::polar(1.0, radians_per_metre * range_change(antennas, 2, corner));
      }
      worst = std::max(worst, std::abs(sum));
    }
  }
  return worst;
}

}  // namespace

TrackWindow TrackWindow::within(double error) {
  // Kaiser's formula gives the ripple of such a filter in decibels. The band and its image have one
  // each, and the formula is only close.
  const double decibels = 20 * std::log10(3 / std::min(error, 1e-2));
  const double beta_per_width = pi * (1 - 1 / oversampling) / 2;
  const auto width = static_cast<int>(std::ceil(0.1102 * (decibels - 8.7) / beta_per_width));
  return {width, beta_per_width * width};
}

Vector3 range_slopes(std::span<const AntennaPair> antennas, const Bounds& box) {
  Bounds slopes;
  for (const AntennaPair& pair : antennas) {
    for (const Vector3& antenna : pair) {
      const Vector3 longest = absolute(antenna - box.middle()) + box.half();
      const double least = distance_to(box, antenna);
      const auto slope = [&](double run) { return run < least ? run / least : 1; };
      slopes.include(Vector3{slope(longest.x), slope(longest.y), slope(longest.z)});
    }
  }
  return slopes.highest;
}

std::optional<MergePlan> choose_merge_plan(std::span<const AntennaPair> antennas,
                                           const TreeShape& shape, const MergeSetting& setting) {
  constexpr int most_levels = 5;
  std::vector<WindowPasses> shifts;
  for (int levels = 1; levels <= most_levels; ++levels) {
    const std::optional<WindowPasses> window = choose_shifts(setting.design, levels);
    if (!window) break;
    shifts.push_back(*window);
  }
  std::optional<MergePlan> best;
  if (shifts.empty() || shape.whole.is_empty()) return best;
  for (std::int64_t runs = divide_up(std::ssize(antennas), max_run_pulses);
       runs > 0 && std::ssize(antennas) >= runs * least_run_pulses; runs *= 2) {
    const auto run = antennas.first(divide_up(std::ssize(antennas), runs));
    const std::optional<SmoothTrack> track = SmoothTrack::fit(run);
    const auto plan = track ? RunPlanner(run, *track, shape, setting).best(shifts) : std::nullopt;
    if (plan && best && plan->gain() <= best->gain()) break;
    if (plan) best = plan;
  }
  return best;
}

bool confirm_spacings(MergePlan& plan, const SmoothTrack& track, const TreeShape& shape,
                      const MergeSetting& setting) {
  constexpr int probes = 6, attempts = 12;
  const double allowed =
      along_share * setting.design.merge_error / static_cast<double>(plan.levels.size());
  double lowest = -1, highest = 1;
  for (MergeLevel& level : plan.levels) {
    const Vector3 half = shape.tiers[level.tier].half;
    const std::vector<Vector3> centres =
        lattice({shape.whole.lowest + half, shape.whole.highest - half}, 2);
    const auto keeps_error = [&] {
      for (int probe = 0; probe <= probes; ++probe) {
        // Interpolation is at its worst halfway between two merged pulses.
        const double wanted = std::lerp(lowest, highest - level.spacing, probe / double{probes});
        const double halfway =
            level.place(std::llround((wanted - level.first) / level.spacing)) + level.spacing / 2;
        if (!(interpolation_error(plan, level, track, std::clamp(halfway, lowest, highest), centres,
                                  half, setting.radians_per_metre) <= allowed))
          return false;
      }
      return true;
    };
    level = lay_out(level.tier, level.spacing, lowest, highest, plan.window);
    for (int attempt = 0; !keeps_error(); ++attempt) {
      if (attempt == attempts) return false;
      level = lay_out(level.tier, level.spacing * (attempt < 2 ? 0.95 : 0.8), lowest, highest,
                      plan.window);
    }
    if (level.count > 4 * max_run_pulses) return false;
    lowest = level.first;
    highest = level.place(level.count - 1);
  }
  return true;
}

}  // namespace nufft::sar
