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

/// For rows at these sorted places, in spacings from the first of `merged` rows.
std::vector<MergeGroup> group_rows(std::span<const double> places, std::int32_t merged,
                                   const TrackWindow& window) {
  std::vector<MergeGroup> groups;
  std::int64_t weights = 0;
  for (std::int32_t first = 0; first < merged; first += MergeGroup::size) {
    const auto begin = std::ranges::lower_bound(places, first - window.width / 2.0);
    const auto end =
        std::ranges::upper_bound(places, first + MergeGroup::size - 1 + window.width / 2.0);
    groups.push_back({static_cast<std::int32_t>(begin - places.begin()),
                      static_cast<std::int32_t>(end - begin), weights});
    weights += (end - begin) * MergeGroup::size;
  }
  return groups;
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
      places_(device),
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
  place_squares();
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
  levels_.back().rows.squares = std::min(plan.batch, max_batch_rows / levels_.back().rows.count);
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
    return std::int64_t{rows.squares} * rows.count * rows.length;
  };
  const ProfileRows<Real>& last = levels_.back().rows;
  const std::int64_t slots = size_of(last) * setting_.design.planes();
  const std::int64_t edge = least_square_edge << levels_.back().tier;
  const std::int64_t pixels = last.squares * edge * edge;
  std::int64_t samples = 0, shifted = 0, most_rows = 0;
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    const ProfileRows<Real>& rows = levels_[index].rows;
    const std::int64_t before = index > 0 ? levels_[index - 1].rows.count : 0;
    samples += size_of(rows);
    most_rows = std::max(most_rows, rows.squares * std::max<std::int64_t>(rows.count, before));
    shifted = std::max(shifted, rows.squares * before * rows.length);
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
  window_pulses_.resize(std::int64_t{last.squares} * last.count);
  return true;
}

/// Gives each level after the first its pulses and weights. `places` are those of the first's rows.
template <typename Real>
void Factoriser<Real>::fill_levels(const MergePlan& plan, std::vector<double> places) {
  for (std::size_t index = 0; index < plan.levels.size(); ++index) {
    Level& level = levels_[index + 1];
    for (double& place : places)
      place = (place - plan.levels[index].first) / plan.levels[index].spacing;
    const std::vector<MergeGroup> groups = group_rows(places, level.rows.count, plan.window);
    places_.upload(places);
    level.groups.upload(groups);
    level.weights.resize(groups.back().first_weight +
                         std::int64_t{groups.back().count} * MergeGroup::size);
    const std::int64_t most = std::ranges::max(groups, {}, &MergeGroup::count).count;
    VectorWork(*device_).apply(
        std::ssize(groups), most * MergeGroup::size,
        WeighRows<Real>{level.groups.data(), places_.data(), plan.window, level.weights.data()});
    std::vector<Pulse> pulses(level.rows.count);
    places.resize(level.rows.count);
    for (std::int32_t row = 0; row < level.rows.count; ++row) {
      places[row] = plan.levels[index].place(row);
      for (const int antenna : {0, 1})
        pulses[row].antennas[antenna] = antenna_at(level.antennas[row][antenna]);
      pulses[row].amplitude = 1;
    }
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

template <typename Real>
void Factoriser<Real>::place_squares() {
  std::vector<PixelTree::Square> outer{tree_->root()};
  for (Level& level : std::span(levels_).subspan(1)) {
    std::vector<PixelTree::Square> inner;
    std::vector<PlacedSquare> placed;
    for (const PixelTree::Square& square : outer) {
      for (const PixelTree::Square& own : tree_->within(square, level.tier)) {
        inner.push_back(own);
        placed.push_back({tree_->window_of(own), tree_->centre_of(own)});
      }
    }
    level.squares.upload(placed);
    level.visited = 0;
    outer = std::move(inner);
  }
}

/// The level before holds the rows of `square`, about `centre`.
template <typename Real>
void Factoriser<Real>::descend(std::size_t level, const PixelTree::Square& square,
                               const Vector3& centre, Complex* image) {
  const Level& from = levels_[level - 1];
  Level& to = levels_[level];
  const int width = shift_window_.width;
  const std::vector<PixelTree::Square> inner = tree_->within(square, to.tier);
  for (std::size_t first = 0; first < inner.size(); first += to.rows.squares) {
    poll_interrupt();
    const auto count =
        static_cast<std::int32_t>(std::min<std::size_t>(to.rows.squares, inner.size() - first));
    const PlacedSquare* squares = to.squares.data() + std::exchange(to.visited, to.visited + count);
    VectorWork(*device_).apply(
        count, std::int64_t{from.rows.count} * width,
        PlaceShifts<Real>{from.pulses.data(), pixels_.antenna_count, from.rows.count, centre,
                          squares, setting_.design.scale, (from.rows.length - to.rows.length) / 2.0,
                          width, shift_window_.beta, shifts_.data()});
    const ProfileRows<Real> shifted{shifted_, from.rows.count, to.rows.length, count};
    shift_rows(*device_, from.rows, shifts_.data(), width, shifted);
    merge_rows(*device_, shifted, to.groups.data(), to.weights.data(),
               {to.rows.samples, to.rows.count, to.rows.length, count});
    if (level + 1 == levels_.size()) {
      backproject(squares, count, image);
    } else {
      descend(level + 1, inner[first], tree_->centre_of(inner[first]), image);
    }
  }
}

/// The last level holds the rows of these squares.
template <typename Real>
void Factoriser<Real>::backproject(const PlacedSquare* squares, std::int32_t count,
                                   Complex* image) {
  const Design& design = setting_.design;
  const ProfileRows<Real>& rows = levels_.back().rows;
  const int edge = static_cast<int>(least_square_edge << levels_.back().tier);
  const std::int64_t square_pixels = std::int64_t{edge} * edge;
  const VectorWork work(*device_);
  work.apply(count, square_pixels,
             OpenSquares<Real>{pixels_, tree_->frame(), squares, edge, levels_.back().pulses.data(),
                               rows.count, window_pixels_, window_image_, window_pulses_.data()});
  const Pixels pixels{.count = count * square_pixels,
                      .columns = edge,
                      .list = window_pixels_,
                      .antenna_count = pixels_.antenna_count,
                      .local_error = design.local_error,
                      .squares_per_part = (edge / PixelSquares::edge) * (edge / PixelSquares::edge),
                      .part_stride = rows.count};
  RangeTable<Real> table{slots_, rows.length - design.width + 1, design.terms, design.scale};
  table.scale.centre_cell = (rows.length - (design.width - 1)) / 2.0;
  kernels_->tabulate({rows.samples, std::int64_t{count} * rows.count, rows.length, rows.length, 0},
                     fit_, table);
  const int block = divide_up(rows.count, divide_up(rows.count, max_block_pulses));
  for (int first = 0; first < rows.count; first += block, table.slots = table.of_pulse(block)) {
    kernels_->backproject(table, window_pulses_.data() + first, std::min(block, rows.count - first),
                          pixels, window_image_);
  }
  work.apply(count, square_pixels,
             CloseSquares<Real>{squares, edge, window_image_, pixels_.columns, image});
}

template class Factoriser<float>;
template class Factoriser<double>;

}  // namespace nufft::sar
