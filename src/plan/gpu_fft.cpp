#include "plan/gpu_fft.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <utility>

namespace nufft {
namespace {

constexpr int sector_bytes = 32;
constexpr int cache_line_bytes = 128;
constexpr int bank_row_bytes = 128;

/// Cuts `number` into `count` falling factors of at most `largest`, as nearly equal as they come.
bool factorise(std::int64_t number, int largest, std::span<int> factors) {
  if (factors.size() == 1) {
    factors[0] = static_cast<int>(std::min<std::int64_t>(number, largest));
    return number <= largest;
  }
  const double root =
      std::pow(static_cast<double>(number), 1 / static_cast<double>(factors.size()));
  for (int factor = static_cast<int>(std::ceil(root - 1e-9)); factor <= largest; ++factor) {
    factors[0] = factor;
    if (number % factor == 0 && factorise(number / factor, factor, factors.subspan(1))) return true;
  }
  return false;
}

/// As few stages as will do. The largest radices go first and last, where each thread's reads and
/// writes of the card's memory overlap.
bool choose_radices(FftPass& pass) {
  for (pass.stages = 2; pass.stages <= max_fft_stages; ++pass.stages) {
    const std::span radices(pass.radices.data(), pass.stages);
    if (!factorise(pass.length, max_radix, radices)) continue;
    std::ranges::reverse(radices.subspan(1));
    return true;
  }
  return false;
}

struct Limits {
  int complex_bytes;
  int shared_bytes;
  int multiprocessors;
  std::int64_t cache_bytes;
};

Limits limits_of(bool is_double, const Hardware& hardware) {
  return {is_double ? 16 : 8, hardware.shared_bytes, hardware.multiprocessors,
          hardware.cache_bytes};
}

void lay_out_block(FftPass& pass, int line_bits, const Limits& limits) {
  const int lines = 1 << line_bits;
  pass.line_bits = line_bits;
  pass.part_pitch = pass.length / pass.radices[0] | 1;
  // Lines start an odd multiple of `gap` apart, so that `gap` neighbours in each fill the banks.
  const int gap = std::max(bank_row_bytes / limits.complex_bytes / lines, 1);
  pass.line_pitch = (divide_up(pass.part_pitch * pass.radices[0], gap) | 1) * gap;
  const int rotations = pass.rotation_period > 0 ? max_radix : 0;
  pass.shared_bytes =
      lines * ((pass.line_pitch + rotations) * limits.complex_bytes + 2 * int{sizeof(LineStart)});
}

/// How many of a pass's blocks the card holds at once.
int resident_blocks(const FftPass& pass, const Limits& limits) {
  return limits.multiprocessors *
         std::min(limits.shared_bytes / pass.shared_bytes,
                  most_fft_threads(limits.complex_bytes == 16) / pass.threads);
}

/// Several blocks should share a multiprocessor, so that some compute while others wait for memory.
/// But lines that run across memory must come in groups that fill two sectors, if they fit.
bool shape_block(FftPass& pass, std::int64_t grids, const Limits& limits, int most_line_bits = 6) {
  const bool across = !pass.runs_along(false) || !pass.runs_along(true);
  const int line_bytes = pass.length * limits.complex_bytes;
  const int usual_bytes =
      across ? std::min(limits.shared_bytes / 2, 112 * 1024) : 1792 * limits.complex_bytes;
  const std::int64_t lines = pass.lines() * grids;
  int least_lines = across ? 2 * sector_bytes / limits.complex_bytes : 1;
  if (across && lines < least_lines * limits.multiprocessors) least_lines /= 2;
  int line_bits = 0;
  while (line_bits < most_line_bits &&
         (1 << line_bits < least_lines ||
          (line_bytes << (line_bits + 1) <= usual_bytes &&
           (pass.length << line_bits < 512 || lines >= std::int64_t{4} * limits.multiprocessors
                                                           << (line_bits + 1))))) {
    ++line_bits;
  }
  // Groups wider than a cache line read no faster, and smaller blocks leave less idle at the end.
  while (across && pass.is_whole_axis() && limits.complex_bytes << line_bits > cache_line_bytes &&
         pass.length << line_bits > 2048)
    --line_bits;
  // Two stages need many blocks to keep a multiprocessor's threads, and the cache reads narrow
  // groups well.
  if (across && pass.is_whole_axis() && pass.stages == 2 && 1 << line_bits > least_lines &&
      lines * line_bytes <= limits.cache_bytes &&
      7 * ((line_bytes << line_bits) + 1024) > limits.shared_bytes) {
    --line_bits;
  }
  for (;; --line_bits) {
    if (line_bits < 0) return false;
    lay_out_block(pass, line_bits, limits);
    if (pass.shared_bytes <= limits.shared_bytes) break;
  }
  // Where the blocks are few, each may have a thread for every butterfly of its busiest stage.
  const std::int64_t share = divide_up<std::int64_t>(
      lines, std::int64_t{std::max(limits.multiprocessors, 1)} << line_bits);
  const int radix =
      share <= 2 ? std::ranges::min(std::span(pass.radices).first(pass.stages)) : pass.radices[0];
  const int butterflies = (pass.length << line_bits) / radix;
  const int most_threads = most_fft_threads(limits.complex_bytes == 16);
  const int blocks = static_cast<int>(std::clamp<std::int64_t>(
      std::min<std::int64_t>(limits.shared_bytes / (pass.shared_bytes + 1024), share), 1, 8));
  const int rounds = divide_up(butterflies, std::max(most_threads / blocks / 32 * 32, 32));
  pass.threads = round_up(divide_up(butterflies, rounds), 32);

  // The passes of a split axis gain nothing. Much further ahead, lines leave the cache unread.
  const bool prefetches = pass.is_whole_axis() && lines * line_bytes > limits.cache_bytes;
  pass.blocks_ahead = prefetches ? resident_blocks(pass, limits) * (across ? 4 : 3) / 6 : 0;
  return true;
}

/// The bytes that a block's lines may take, where they could be shorter.
int line_room(const Limits& limits) {
  return std::min<int>(limits.shared_bytes * 15 / 16, 112 * 1024);
}

int longest_single_pass(const GridPlan& plan, const Limits& limits) {
  return line_room(limits) / (plan.dimensions == 1 ? limits.complex_bytes : sector_bytes);
}

int longest_split_pass(const Limits& limits) { return line_room(limits) / sector_bytes; }

/// The lengths of the passes along the slowest axis.
std::vector<int> split_slowest_axis(const GridPlan& plan, const Limits& limits) {
  const std::int64_t cells = plan.axes[0].cells;
  if (cells <= longest_single_pass(plan, limits)) return {static_cast<int>(cells)};
  for (int passes = 2; passes <= (plan.dimensions == 1 ? 3 : 2); ++passes) {
    std::vector<int> lengths(passes);
    if (!factorise(cells, longest_split_pass(limits), lengths)) continue;
    // A footprint saves the first pass memory but no arithmetic, so in 1D that is the shortest.
    // But two passes over a grid that outgrows the cache take up to 5% longer in that order.
    if (plan.dimensions == 1 && (passes == 3 || cells * limits.complex_bytes <= limits.cache_bytes))
      std::ranges::reverse(lengths);
    return lengths;
  }
  return {};
}

void add_index(FftPass& pass, std::int64_t end, std::int64_t cell_stride, std::int64_t mode_stride,
               std::int64_t position_step = 0) {
  const int index = pass.indices++;
  pass.index_ends[index] = static_cast<unsigned>(end);
  pass.cell_end.line_strides[index] = cell_stride;
  pass.mode_end.line_strides[index] = mode_stride;
  pass.position_steps[index] = static_cast<int>(position_step);
  pass.padded_first_end = pass.index_ends[0];
}

std::int64_t coefficient_stride(const GridPlan& plan, int axis) {
  std::int64_t stride = 1;
  for (int other = 0; other < plan.dimensions; ++other) {
    const auto place = [&](int index) { return std::pair(plan.axes[index].coordinate, index); };
    if (place(other) > place(axis)) stride *= plan.axes[other].modes;
  }
  return stride;
}

/// One of the passes that `lengths` cuts an axis into. Cell j of the axis has the digits
/// (j0, j1, j2), the first the most significant. Pass p turns digit jp into kp where it lies, and
/// the frequency has the digits (k0, k1, k2), the first the least significant.
FftPass make_pass(const GridPlan& plan, int axis, std::span<const int> lengths, std::size_t part) {
  const GridLayout grid = dense_layout(plan);
  const bool finishes_axis = part + 1 == lengths.size();
  FftPass pass{.axis = axis, .length = lengths[part], .cell_end = {}, .mode_end = {}};
  pass.reaches_coefficients = axis == 0 && finishes_axis;
  const auto mode_stride = [&](int index) {
    return pass.reaches_coefficients ? coefficient_stride(plan, index) : grid.pitch[index];
  };
  for (int faster = plan.dimensions - 1; faster > axis; --faster)
    add_index(pass, plan.axes[faster].modes, grid.pitch[faster], mode_stride(faster));

  std::int64_t remaining = plan.axes[axis].cells;
  for (std::size_t earlier = 0; earlier <= part; ++earlier) remaining /= lengths[earlier];
  pass.cell_end.element_stride = remaining * grid.pitch[axis];
  pass.mode_end.element_stride = remaining * mode_stride(axis);
  if (!finishes_axis) {
    add_index(pass, remaining, grid.pitch[axis], grid.pitch[axis], 1);
    pass.rotation_period = static_cast<int>(remaining * pass.length);
  }
  std::int64_t digit_stride = plan.axes[axis].cells * grid.pitch[axis];
  for (std::size_t earlier = 0; earlier < part; ++earlier) {
    digit_stride /= lengths[earlier];
    add_index(pass, lengths[earlier], digit_stride, finishes_axis ? 0 : digit_stride,
              finishes_axis ? pass.frequency_step : 0);
    pass.frequency_step *= lengths[earlier];
  }

  for (int slower = axis - 1; slower >= 0; --slower)
    add_index(pass, plan.axes[slower].cells, grid.pitch[slower], grid.pitch[slower]);
  add_index(pass, 1, grid.grid_pitch,
            pass.reaches_coefficients ? plan.mode_count() : grid.grid_pitch);
  return pass;
}

/// Every block of a pair takes the larger of the two passes' shared memory.
bool share_planes(FftPass& along, const FftPass& across, const Limits& limits) {
  along.threads = across.threads;
  for (int line_bits = 6; line_bits >= 0; --line_bits) {
    lay_out_block(along, line_bits, limits);
    if (along.shared_bytes <= std::min(across.shared_bytes * 9 / 8, limits.shared_bytes))
      return true;
  }
  return false;
}

/// The first index then counts within a strip, and a new one before the grid's counts the strips.
void cut_into_strips(FftPass& pass, unsigned strip) {
  const int last = --pass.indices;
  const FftPass whole = pass;
  pass.end_of_strips = std::exchange(pass.index_ends[0], strip);
  add_index(pass, divide_up(pass.end_of_strips, strip), strip * whole.cell_end.line_strides[0],
            strip * whole.mode_end.line_strides[0]);
  add_index(pass, 1, whole.cell_end.line_strides[last], whole.mode_end.line_strides[last]);
}

bool share_strips(FftPass& first, FftPass& second, std::int64_t grids, const Limits& limits) {
  constexpr int most_line_bits = 5;
  if (!shape_block(first, grids, limits, most_line_bits) ||
      !shape_block(second, grids, limits, most_line_bits))
    return false;
  first.threads = second.threads = std::max(first.threads, second.threads);
  const unsigned strip = 1U << std::max(first.line_bits, second.line_bits);
  cut_into_strips(first, strip);
  cut_into_strips(second, strip);
  return true;
}

}  // namespace

std::int64_t FftPass::lines() const {
  std::int64_t count = padded_first_end;
  for (int index = 1; index < indices; ++index) count *= index_ends[index];
  return count;
}

int count_fft_stages(std::int64_t length) {
  // The largest radix that divides it is, for the planner's lengths, nearly always the best.
  int stages = 0;
  for (int radix = max_radix; radix > 1; --radix) {
    for (; length % radix == 0; length /= radix) ++stages;
  }
  return stages;
}

int count_slowest_passes(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  const Limits limits = limits_of(is_double, hardware);
  const std::int64_t cells = plan.axes[0].cells;
  if (cells <= longest_single_pass(plan, limits)) return 1;
  std::array<int, 2> lengths{};
  return factorise(cells, longest_split_pass(limits), lengths) ? 2 : 3;
}

void shape_fft_blocks(FftPass& pass, std::int64_t grids, bool is_double, const Hardware& hardware) {
  shape_block(pass, grids, limits_of(is_double, hardware));
}

std::optional<FftPairing> pair_fft_passes(std::span<const FftPass> passes, std::int64_t grids,
                                          bool towards_modes, bool is_double,
                                          const Hardware& hardware) {
  if (passes.size() < 2) return std::nullopt;
  const Limits limits = limits_of(is_double, hardware);
  const bool in_strips = !passes[1].is_whole_axis();
  if (in_strips && !(passes[0].axis == 1 && towards_modes)) return std::nullopt;
  const std::size_t first_pass = in_strips ? 1 : 0;
  FftPairing pairing{first_pass, {passes[first_pass], passes[first_pass + 1]}};
  auto& [first, second] = pairing.passes;
  if (!(in_strips ? share_strips(first, second, grids, limits)
                  : share_planes(first, second, limits)))
    return std::nullopt;

  const std::int64_t planes =
      second.lines() / second.padded_first_end / (in_strips ? second.index_ends[1] : 1);
  const std::int64_t plane_bytes = std::int64_t{first.length} * second.length *
                                   limits.complex_bytes * (in_strips ? first.index_ends[0] : 1);
  const std::int64_t bytes = grids * planes * plane_bytes;
  const int resident = std::min(resident_blocks(first, limits), resident_blocks(second, limits));
  // Many planes that stay in the cache gain only that the later pass starts as the earlier ends.
  if (bytes <= limits.cache_bytes) {
    const std::int64_t blocks = first.plane_blocks();
    const bool gains = towards_modes && !in_strips && grids * planes <= max_paired_planes &&
                       4 * blocks <= resident && grids * planes * blocks > resident;
    pairing.lag = static_cast<int>(grids * planes);
    return gains ? std::optional(pairing) : std::nullopt;
  }
  pairing.lag = divide_up(resident, static_cast<int>(first.plane_blocks() + second.plane_blocks()));
  first.blocks_ahead = second.blocks_ahead = in_strips ? 0 : resident / 4;
  // Up to twice its size, separate passes find much of the grids in the cache too.
  const bool gains = bytes > 2 * limits.cache_bytes && planes <= max_paired_planes &&
                     (pairing.lag + 1) * plane_bytes <= limits.cache_bytes / 2;
  return gains ? std::optional(pairing) : std::nullopt;
}

std::vector<FftPass> plan_fft_passes(const GridPlan& plan, bool is_double,
                                     const Hardware& hardware) {
  constexpr std::int64_t limit = std::numeric_limits<int>::max();
  const Limits limits = limits_of(is_double, hardware);
  std::vector<FftPass> passes;
  for (int axis = plan.dimensions - 1; axis >= 0; --axis) {
    const std::int64_t cells = plan.axes[axis].cells;
    if (cells > (axis == 0 ? limit : limits.shared_bytes)) return {};
    const std::vector<int> lengths =
        axis == 0 ? split_slowest_axis(plan, limits) : std::vector{static_cast<int>(cells)};
    if (lengths.empty()) return {};
    for (std::size_t part = 0; part < lengths.size(); ++part) {
      FftPass& pass = passes.emplace_back(make_pass(plan, axis, lengths, part));
      if (pass.cell_end.line_strides[0] == 1 && pass.index_ends[0] > 16) {
        pass.padded_first_end =
            round_up<unsigned>(pass.index_ends[0], sector_bytes / limits.complex_bytes);
      }
      if (!choose_radices(pass) || !shape_block(pass, 1, limits) || pass.lines() > limit ||
          std::max(pass.cell_end.element_stride, pass.mode_end.element_stride) *
                  limits.complex_bytes >
              2 * limit) {
        return {};
      }
    }
  }
  return passes;
}

}  // namespace nufft
