#include "fields/sar/library/factorised/factoriser.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "backend/vector_work.hpp"
#include "core/interrupt.hpp"
#include "fields/sar/library/cell_fit.hpp"

namespace nufft::sar {
namespace {

Antenna antenna_at(const Vector3& offset) { return {offset, length(offset)}; }

/// The share of each row at one of the sorted `places` in each of a level's merged rows.
template <typename Real>
void weigh_rows(std::span<const double> places, const MergeLevel& level, const TrackWindow& window,
                std::vector<MergeGroup>& groups, std::vector<Real>& weights) {
  const double reach = level.spacing * window.width / 2;
  for (std::int32_t first = 0; first < level.count; first += MergeGroup::size) {
    const auto begin = std::ranges::lower_bound(places, level.place(first) - reach);
    const auto end =
        std::ranges::upper_bound(places, level.place(first + MergeGroup::size - 1) + reach);
    groups.push_back({static_cast<std::int32_t>(begin - places.begin()),
                      static_cast<std::int32_t>(end - begin), std::ssize(weights)});
    for (const double place : std::span(begin, end)) {
      for (std::int32_t row = first; row < first + MergeGroup::size; ++row) {
        weights.push_back(static_cast<Real>(window((place - level.first) / level.spacing - row)));
      }
    }
  }
}

}  // namespace

MergeSetting merge_setting(const Problem& problem, const Design& design, const Hardware& hardware,
                           double bytes) {
  const double highest = std::max(-problem.band.lowest, problem.band.highest);
  return {design, hardware, 4 * std::numbers::pi * highest / speed_of_light, bytes};
}

bool is_worth_merging(const MergePlan& plan, BackprojectionMethod method) {
  return method == BackprojectionMethod::factorised || plan.gain() > 1.5;
}

template <typename Real>
Factoriser<Real>::Factoriser(Device& device, const Problem& problem, const Design& design,
                             const Footprint& footprint)
    : device_(&device),
      problem_(&problem),
      setting_(merge_setting(problem, design, device.hardware(), footprint.merge_bytes)),
      block_(footprint.block),
      kernels_(make_backprojection_kernels<Real>(device)),
      fit_(fit_kaiser_bessel<Real>(design.width, design.beta, design.terms)),
      shifts_(device),
      window_pulses_(device),
      workspace_(device) {}

template <typename Real>
void Factoriser<Real>::set_pixels(const ScenePart& part, const Pixels& pixels) {
  pixels_ = pixels;
  tree_.emplace(*device_, part, pixels);
}

template <typename Real>
auto Factoriser<Real>::add_run(std::span<const Pulse> pulses, const double* frequencies,
                               const Complex* values, Complex* image) -> Run {
  const std::int64_t most =
      divide_up(std::ssize(pulses), divide_up(std::ssize(pulses), max_run_pulses));
  std::vector<AntennaPair> antennas;
  std::vector<std::int64_t> ends;  // For each pulse that is not skipped, the index after it.
  for (std::int64_t index = 0; index < most; ++index) {
    if (pulses[index].amplitude == 0) continue;
    const auto& [transmitter, receiver] = pulses[index].antennas;
    antennas.push_back(
        {tree_->frame().enter(transmitter.offset), tree_->frame().enter(receiver.offset)});
    ends.push_back(index + 1);
  }
  MergeSetting cautious = setting_;
  cautious.available_bytes /= 1.2;  // Rows come out somewhat longer than planned.
  std::optional<MergePlan> plan = choose_merge_plan(antennas, tree_->shape(), cautious);
  if (!plan || !is_worth_merging(*plan, problem_->method)) return {most, false};
  const std::int64_t count = plan->pulses == std::ssize(ends) ? most : ends[plan->pulses - 1];
  antennas.resize(plan->pulses);
  const SmoothTrack track = SmoothTrack::fit(antennas).value();
  if (!confirm_spacings(*plan, track, tree_->shape(), setting_) ||
      !lay_out_levels(*plan, track, antennas, count)) {
    return {count, false};
  }

  // A skipped pulse's row is all zeros, and takes the place of the next.
  std::vector<double> places;
  for (std::int64_t pulse = 0; pulse < plan->pulses; ++pulse)
    places.resize(ends[pulse], track.places()[pulse]);
  places.resize(count, 1);
  fill_levels(*plan, std::move(places));
  compress(pulses.first(count), frequencies, values);
  descend(1, tree_->root(), tree_->frame().enter(root_centre()), image);
  return {count, true};
}

/// Relative to the centre of the scene, and rounded so that their sum is exact.
template <typename Real>
Vector3 Factoriser<Real>::root_centre() const {
  return (pixels_.centre + tree_->frame().leave(tree_->centre_of(tree_->root()))) - pixels_.centre;
}

/// A row of the last level holds the ranges of one square. Each level before it has room for the
/// rows of the next, wherever within its own square they lie. Returns whether all fit in memory.
template <typename Real>
bool Factoriser<Real>::lay_out_levels(const MergePlan& plan, const SmoothTrack& track,
                                      std::span<const AntennaPair> antennas, std::int64_t pulses) {
  shift_window_ = plan.shifts;
  if (levels_.size() != plan.levels.size() + 1) levels_.clear();
  while (levels_.size() <= plan.levels.size()) levels_.emplace_back(*device_);
  levels_[0].tier = tree_->root().tier;
  levels_[0].rows.count = static_cast<std::int32_t>(pulses);
  levels_[0].antennas.assign(antennas.begin(), antennas.end());
  for (std::size_t index = 0; index < plan.levels.size(); ++index) {
    Level& level = levels_[index + 1];
    level.tier = plan.levels[index].tier;
    level.rows.count = plan.levels[index].count;
    level.antennas.clear();
    for (std::int32_t pulse = 0; pulse < level.rows.count; ++pulse) {
      level.antennas.push_back(track.at(plan.levels[index].place(pulse), plan.degree));
    }
  }
  double half_length = 2;  // The CPU's kernels need a whole vector in a row.
  for (std::size_t index = levels_.size(); index-- > 0;) {
    Level& level = levels_[index];
    const bool is_last = index + 1 == levels_.size();
    const Vector3 extent = is_last ? tree_->shape().tiers[level.tier].half
                                   : tree_->largest_offset(level.tier, levels_[index + 1].tier);
    const double metres =
        std::min(dot(range_slopes(level.antennas, tree_->shape().whole), extent), length(extent));
    half_length += std::ceil(metres * setting_.design.scale.cells_per_metre +
                             (is_last ? setting_.design.width : shift_window_.width) / 2.0 + 2);
    if (!(half_length < 0x1p26)) return false;
    level.rows.length = 2 * static_cast<std::int32_t>(half_length);
  }
  return allocate_rows();
}

template <typename Real>
bool Factoriser<Real>::allocate_rows() {
  const auto size_of = [](const ProfileRows<Real>& rows) {
    return std::int64_t{rows.count} * rows.length;
  };
  const ProfileRows<Real>& last = levels_.back().rows;
  const std::int64_t slots =
      std::int64_t{std::min(last.count, max_block_pulses)} * last.length * setting_.design.planes();
  const PixelWindow window = tree_->window_of({levels_.back().tier, 0, 0});
  const std::int64_t pixels = window.rows * window.columns;
  std::int64_t shifted = 0, most_rows = 0;
  std::int64_t samples = 0;
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    samples += size_of(levels_[index].rows);
    most_rows = std::max<std::int64_t>(most_rows, levels_[index].rows.count);
    if (index > 0)
      shifted = std::max(shifted,
                         std::int64_t{levels_[index - 1].rows.count} * levels_[index].rows.length);
  }
  // All that is large lies in one array, which later runs use again however they divide it.
  const auto aligned = [](std::int64_t count, std::size_t size) {
    return round_up<std::int64_t>(count * size, 256);
  };
  const std::int64_t sizes[] = {
      aligned(samples, sizeof(Complex)), aligned(shifted, sizeof(Complex)),
      aligned(slots, sizeof(Slot<Real>)), aligned(3 * pixels, sizeof(double)),
      aligned(pixels, sizeof(Complex))};
  const std::int64_t bytes = std::reduce(std::begin(sizes), std::end(sizes));
  const std::int64_t beside =
      1024 * most_rows +
      (device_->is_gpu() ? aligned(partial_image_pixels(pixels), sizeof(Complex)) : 0);
  if (static_cast<double>(bytes + beside) > setting_.available_bytes) return false;
  workspace_.resize(bytes);
  std::byte* next = workspace_.data();
  auto* row = reinterpret_cast<Complex*>(next);
  for (Level& level : levels_) level.rows.samples = std::exchange(row, row + size_of(level.rows));
  shifted_ = reinterpret_cast<Complex*>(next += sizes[0]);
  slots_ = reinterpret_cast<Slot<Real>*>(next += sizes[1]);
  window_pixels_ = reinterpret_cast<double*>(next += sizes[2]);
  window_image_ = reinterpret_cast<Complex*>(next + sizes[3]);
  shifts_.resize(most_rows);
  window_pulses_.resize(last.count);
  return true;
}

/// Gives each level after the first its pulses and weights. `places` are those of the first's rows.
template <typename Real>
void Factoriser<Real>::fill_levels(const MergePlan& plan, std::vector<double> places) {
  for (std::size_t index = 0; index < plan.levels.size(); ++index) {
    Level& level = levels_[index + 1];
    std::vector<MergeGroup> groups;
    std::vector<Real> weights;
    weigh_rows(places, plan.levels[index], plan.window, groups, weights);
    std::vector<Pulse> pulses(level.rows.count);
    places.resize(level.rows.count);
    for (std::int32_t row = 0; row < level.rows.count; ++row) {
      places[row] = plan.levels[index].place(row);
      for (const int antenna : {0, 1})
        pulses[row].antennas[antenna] = antenna_at(level.antennas[row][antenna]);
      pulses[row].amplitude = 1;
    }
    level.groups.upload(groups);
    level.weights.upload(weights);
    level.pulses.upload(pulses);
  }
}

/// Fills the rows of level 0.
template <typename Real>
void Factoriser<Real>::compress(std::span<const Pulse> pulses, const double* frequencies,
                                const Complex* values) {
  Level& level = levels_.front();
  std::vector<Pulse> centred(pulses.begin(), pulses.end());
  for (Pulse& pulse : centred) {
    if (pulse.amplitude == 0) continue;
    const Vector3 centre = pixels_.centre + root_centre();
    pulse.centre_delay = echo_delay(pulse.track, {{centre.x, 0}, {centre.y, 0}, {centre.z, 0}});
    for (Antenna& antenna : pulse.antennas)
      antenna = antenna_at(tree_->frame().enter(antenna.offset));
  }
  level.pulses.upload(centred);

  if (const std::pair shape{level.rows.length, shift_window_.passes};
      !compressor_ || shape != compressor_shape_) {
    Design design = setting_.design;
    design.cells = level.rows.length - design.width + 1;
    compressor_.reset();
    compressor_.emplace(*device_, design, problem_->band, problem_->options.sign, block_,
                        shift_window_);
    compressor_shape_ = shape;
  }
  const std::int64_t tones = problem_->band.size();
  const PulseBlock all{level.pulses.data(), level.rows.count, frequencies};
  for (std::int64_t first = 0; first < all.count; first += block_) {
    poll_interrupt();
    const PulseBlock block = all.part(first, std::min(block_, all.count - first), tones);
    const Profiles<Real> profiles = compressor_->compress(*kernels_, block, values + first * tones);
    VectorWork(*device_).apply(
        block.count, level.rows.length,
        CopyProfiles<Real>{profiles, {level.rows.row(first), 0, level.rows.length}});
  }
}

/// The level before holds the rows of `square`, about `centre`.
template <typename Real>
void Factoriser<Real>::descend(std::size_t level, const PixelTree::Square& square,
                               const Vector3& centre, Complex* image) {
  if (level == levels_.size()) return backproject(square, image);
  const Level& from = levels_[level - 1];
  const Level& to = levels_[level];
  const ProfileRows<Real> shifted{shifted_, from.rows.count, to.rows.length};
  const int width = shift_window_.width;
  for (const PixelTree::Square& inner : tree_->within(square, to.tier)) {
    poll_interrupt();
    VectorWork(*device_).apply(1, std::int64_t{from.rows.count} * width,
                               PlaceShifts<Real>{from.pulses.data(), pixels_.antenna_count, centre,
                                                 tree_->centre_of(inner), setting_.design.scale,
                                                 (from.rows.length - to.rows.length) / 2.0, width,
                                                 shift_window_.beta, shifts_.data()});
    shift_rows(*device_, from.rows, shifts_.data(), width, shifted);
    merge_rows(*device_, shifted, to.groups.data(), to.weights.data(), to.rows);
    descend(level + 1, inner, tree_->centre_of(inner), image);
  }
}

template <typename Real>
void Factoriser<Real>::backproject(const PixelTree::Square& square, Complex* image) {
  const Design& design = setting_.design;
  const ProfileRows<Real>& rows = levels_.back().rows;
  const PixelWindow window = tree_->window_of(square);
  const VectorWork work(*device_);
  work.apply(window.rows + 1, window.columns,
             OpenWindow<Real>{pixels_, tree_->frame(), window, tree_->centre_of(square),
                              levels_.back().pulses.data(), rows.count, window_pixels_,
                              window_image_, window_pulses_.data()});
  const Pixels pixels{.count = window.rows * window.columns,
                      .columns = window.columns,
                      .list = window_pixels_,
                      .antenna_count = pixels_.antenna_count,
                      .local_error = design.local_error};
  RangeTable<Real> table{slots_, rows.length - design.width + 1, design.terms, design.scale};
  table.scale.centre_cell = (rows.length - (design.width - 1)) / 2.0;
  const int block = divide_up(rows.count, divide_up(rows.count, max_block_pulses));
  for (int first = 0; first < rows.count; first += block) {
    const int count = std::min(block, rows.count - first);
    kernels_->tabulate({rows.row(first), count, rows.length, rows.length, 0}, fit_, table);
    kernels_->backproject(table, window_pulses_.data() + first, count, pixels, window_image_);
  }
  work.apply(window.rows, window.columns,
             CloseWindow<Real>{window, window_image_, pixels_.columns, image});
}

template class Factoriser<float>;
template class Factoriser<double>;

}  // namespace nufft::sar
