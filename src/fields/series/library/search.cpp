#include "fields/series/library/search.hpp"

#include <fmt/format.h>

#include <bit>
#include <numbers>

#include "core/interrupt.hpp"

namespace nufft::series {
namespace {

/// Curves up to this many points share a design, as do those up to each 8 times more.
std::int64_t class_of(std::int64_t points) {
  std::int64_t most = 2048;
  while (most < points) most *= 8;
  return most;
}

/// Rounding a coordinate to double moves the phases at the ends of a block by this much for each of
/// its frequencies.
constexpr double phase_error_per_mode = 2e-16;

}  // namespace

void validate(const PeriodogramOptions& options, bool is_double) {
  validate(options.frequency);
  if (options.tolerance >= tightest_tolerance(is_double) && options.tolerance <= 1) return;
  throw InputError(fmt::format("tolerance must be from {:g} to 1 in {} precision, not {:g}",
                               tightest_tolerance(is_double), is_double ? "double" : "single",
                               options.tolerance));
}

SearchDesign design_search(const PeriodogramOptions& options, bool is_double, std::int64_t points,
                           const Hardware& hardware) {
  points = class_of(points);
  // An eighth of the tolerance leaves only the highest peaks to be fitted anew.
  const double aim = std::clamp(options.tolerance / 8, tightest_tolerance(is_double), 1e-4);
  const auto exact_enough = static_cast<std::uint64_t>(aim / phase_error_per_mode);
  const auto block = static_cast<std::int64_t>(
      std::min({std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(options.frequency.count, 32)),
                std::bit_floor(exact_enough),
                static_cast<std::uint64_t>(std::min<std::int64_t>(2 * points, 1 << 22))}));
  const std::int64_t all_blocks = divide_up(options.frequency.count, block);
  // A CPU's pass stays near its caches, and a GPU's fills the card.
  const std::int64_t pass_modes = hardware.is_gpu ? 1 << 23 : std::int64_t{hardware.threads} << 15;
  const std::int64_t rows = std::max<std::int64_t>(pass_modes / std::max(block, points), 1);
  SearchDesign design{.options = {.modes = {block},
                                  .tolerance = aim,
                                  .strict = true,
                                  .units = Units::cycles,
                                  .oversampling = 2},
                      .grid = {},
                      .blocks = divide_up(all_blocks, divide_up(all_blocks, rows))};
  // Curves that go together are padded alike, which would make a CPU's bits depend on its threads.
  design.curves = hardware.is_gpu ? std::max<std::int64_t>(rows / all_blocks, 1) : 1;
  design.options.batch = 2 * design.blocks;
  const Design chosen = choose_design(
      design.options, {is_double, points, design.curves, 2 * design.blocks}, hardware, HUGE_VAL);
  design.grid = chosen.grid;
  design.sum_error = chosen.grid.predicted_error +
                     phase_error_per_mode * static_cast<double>(block) +
                     (is_double ? 0x1p-52 : 0x1p-23);
  const std::int64_t real_bytes = is_double ? 8 : 4;
  design.bytes =
      2 * chosen.memory_bytes +
      static_cast<double>(design.curves *
                          (6 * real_bytes * design.blocks * (block + points) +
                           real_bytes * all_blocks * block + 56 * points + 24 * max_peaks));
  return design;
}

template <typename Real>
std::vector<Peak> Search<Real>::run(const LightCurves& curves, Real* result, std::int64_t stride,
                                    std::int64_t peaks) {
  const std::int64_t count = options_.frequency.count;
  std::vector<Peak> all;
  for (std::int64_t first = 0; first < curve_count(curves);) {
    const Group group = next_group(curves, first);
    upload(curves, group);
    power_.resize(group.count * pitch_);
    const bool fits_all = is_direct() || group.points == 0;
    if (!fits_all) transform(group);
    work_.apply(
        group.count, count,
        FinishPower<Real>{epochs_.data(), group.points, lengths_.data(), fits_all, power_.data(),
                          pitch_, result == nullptr ? nullptr : result + first * count * stride,
                          count * stride, stride});
    if (peaks > 0) add_peaks(curves, group, peaks, all);
    poll_interrupt();
    first += group.count;
  }
  return all;
}

template <typename Real>
typename Search<Real>::Group Search<Real>::next_group(const LightCurves& curves,
                                                      std::int64_t first) {
  Group group{first, 1, curve_at(curves, first).size()};
  if (class_of(group.points) != designed_points_) {
    design_ = design_search(options_, sizeof(Real) == 8, group.points, device_.hardware());
    singles_.emplace(device_, design_.options, design_.grid);
    Options half = design_.options;
    half.batch = design_.blocks;
    doubles_.emplace(device_, half, design_.grid);
    pitch_ = round_up(options_.frequency.count, design_.options.modes[0]);
    designed_points_ = class_of(group.points);
  }
  for (; group.count < design_.curves && first + group.count < curve_count(curves); ++group.count) {
    const std::int64_t points = curve_at(curves, first + group.count).size();
    if (class_of(points) != designed_points_) break;
    group.points = std::max(group.points, points);
  }
  return group;
}

template <typename Real>
void Search<Real>::upload(const LightCurves& curves, const Group& group) {
  host_epochs_.resize(group.count * group.points);
  std::vector<std::int64_t> lengths(group.count);
  for (std::int64_t index = 0; index < group.count; ++index) {
    const Curve curve = curve_at(curves, group.first + index);
    const auto own = std::span(host_epochs_).subspan(index * group.points, group.points);
    fill_epochs(curve, options_.frequency, own);
    // The padding is spread out, since points that crowd into one cell are slower to grid.
    for (std::int64_t point = curve.size(); point < group.points; ++point)
      own[point] = {0, 0, 0, {static_cast<double>(point) / static_cast<double>(group.points)}};
    lengths[index] = curve.size();
  }
  epochs_.upload(host_epochs_);
  lengths_.upload(lengths);
}

template <typename Real>
void Search<Real>::transform(const Group& group) {
  const std::int64_t points = std::ssize(host_epochs_);
  std::vector<double> coordinates(2 * points);
  for (std::int64_t point = 0; point < points; ++point) {
    coordinates[point] = host_epochs_[point].step_turns.high;
    coordinates[points + point] = 2 * coordinates[point];
  }
  coordinates_.upload(coordinates);
  singles_->set_points(Points::interleaved(coordinates_.data(), group.points, 1, group.count));
  doubles_->set_points(
      Points::interleaved(coordinates_.data() + points, group.points, 1, group.count));

  const std::int64_t block = design_.options.modes[0];
  values_.resize(3 * design_.blocks * points);
  sums_.resize(3 * design_.blocks * group.count * block);
  const double most_gain = (options_.tolerance / design_.sum_error - 1) / 1.25;
  for (std::int64_t first = 0; first < pitch_ / block; first += design_.blocks) {
    poll_interrupt();
    const Pass pass{epochs_.data(), group.points, first,
                    std::min(design_.blocks, pitch_ / block - first), block};
    const std::int64_t rows = group.count * pass.blocks;
    std::complex<Real>* second_values = values_.data() + 2 * rows * group.points;
    std::complex<Real>* second_sums = sums_.data() + 2 * rows * block;
    work_.apply(rows, group.points, Modulate<Real>{pass, values_.data(), second_values});
    singles_->type1(values_.data(), sums_.data(), 2 * pass.blocks);
    doubles_->type1(second_values, second_sums, pass.blocks);
    work_.apply(rows, block,
                SolveFit<Real>{pass, reinterpret_cast<const Real*>(sums_.data()),
                               reinterpret_cast<const Real*>(second_sums), power_.data(), pitch_,
                               static_cast<Real>(design_.sum_error), static_cast<Real>(most_gain)});
  }
}

template <typename Real>
void Search<Real>::add_peaks(const LightCurves& curves, const Group& group, std::int64_t peaks,
                             std::vector<Peak>& all) {
  const FrequencyGrid& grid = options_.frequency;
  const auto places = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(grid.count));
  found_.resize(group.count * peaks);
  for (std::int64_t rank = 0; rank < peaks; ++rank) {
    work_.reduce(group.count, grid.count,
                 FindPeak<Real>{{},
                                power_.data(),
                                pitch_,
                                grid.count,
                                places,
                                0x1p52 / static_cast<double>(places),
                                found_.data(),
                                peaks,
                                rank});
  }
  std::int64_t index = 0;
  for (const auto& [key, frequency, power] : found_.download()) {
    const Curve curve = curve_at(curves, group.first + index++ / peaks);
    all.push_back({key < 0 ? NAN : grid.start + static_cast<double>(frequency) * grid.step, power,
                   false_alarm(curve, grid, power)});
  }
}

template class Search<float>;
template class Search<double>;

}  // namespace nufft::series
