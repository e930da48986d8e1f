// The GPU's own FFT: its block code run on the host against the CPU's FFT, and on a GPU against
// cuFFT.

#include <fmt/format.h>

#include "backend/buffer.hpp"
#include "backend/spectrum.hpp"
#include "cuda/fused_fft.hpp"
#include "plan/cost_model.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

template <typename Real>
using Array = std::vector<std::complex<Real>>;

/// Plans take turns at each sign and order of modes.
GridPlan plan_for(const Shape& modes, const Shape& cells, int turn) {
  GridPlan plan{.dimensions = static_cast<int>(cells.size()),
                .sign = turn % 2 == 0 ? 1 : -1,
                .mode_order = turn / 2 % 2 == 0 ? ModeOrder::centered : ModeOrder::fft};
  for (int axis = 0; axis < plan.dimensions; ++axis)
    plan.axes[axis] = {.coordinate = axis, .modes = modes[axis], .cells = cells[axis]};
  return plan;
}

template <typename Real>
struct Case {
  explicit Case(const GridPlan& grid_plan, std::optional<CellRange> part = std::nullopt,
                std::int64_t count = 3)
      : plan(grid_plan),
        grid_count(count),
        footprint(part),
        grids(filled_outside(random_complex<Real>(grid_count * plan.cell_count(), 1), 0)),
        coefficients(random_complex<Real>(grid_count * plan.mode_count(), 2)) {
    for (int axis = 0; axis < plan.dimensions; ++axis)
      factors.set(axis, random_reals<Real>(plan.axes[axis].modes / 2 + 1, 3 + axis, 1, 2));
  }

  /// Sets the cells outside the footprint, where there is one.
  [[nodiscard]] Array<Real> filled_outside(Array<Real> cells, Real value) const {
    const std::int64_t size = plan.cell_count();
    for (std::int64_t index = 0; footprint && index < std::ssize(cells); ++index) {
      if ((index + size - footprint->first) % size >= footprint->count) cells[index] = value;
    }
    return cells;
  }

  /// The grids' coefficients, and then the coefficients' grids.
  using Results = std::pair<Array<Real>, Array<Real>>;

  Results on_device(Device& device, bool fused) const {
    const GridLayout layout = cost_model(device.hardware()).layout(plan, sizeof(Real) == 8);
    const auto spectrum = make_spectrum<Real>(device, plan, factors);
    const Buffer<std::byte> scratch(
        device, fused ? spectrum->prepare_fused(grid_count) : spectrum->prepare(grid_count));
    const std::int64_t row = plan.axes[plan.dimensions - 1].cells;
    Array<Real> padded(grid_count * layout.grid_pitch);
    for (std::int64_t index = 0; index < std::ssize(grids) / row; ++index)
      std::copy_n(&grids[index * row], row, &padded[row_start(plan, layout, index)]);
    if (fused) spectrum->confine_to(footprint, 0);
    const Buffer<std::complex<Real>> cells(device, fused ? filled_outside(padded, NAN) : padded);
    const Buffer<std::complex<Real>> given(device, coefficients);
    const Buffer<std::complex<Real>> found(device, Array<Real>(coefficients.size(), NAN));
    if (fused) {
      spectrum->analyse_and_crop(cells.data(), found.data(), grid_count, scratch.data());
      spectrum->pad_and_synthesise(given.data(), cells.data(), grid_count, scratch.data());
    } else {
      spectrum->analyse(cells.data(), grid_count, scratch.data());
      spectrum->crop(cells.data(), found.data(), grid_count);
      spectrum->pad(given.data(), cells.data(), grid_count);
      spectrum->synthesise(cells.data(), grid_count, scratch.data());
    }
    padded = cells.download();
    Results results{found.download(), grids};
    for (std::int64_t index = 0; index < std::ssize(grids) / row; ++index)
      std::copy_n(&padded[row_start(plan, layout, index)], row, &results.second[index * row]);
    return results;
  }

  /// Runs the blocks of a launch one after another.
  template <bool TowardsModes>
  struct Host {
    static void run_block(const cuda::FftLaunch<Real>& launch, unsigned block) {
      const FftPass& pass = launch.pass;
      std::vector<std::byte> shared(pass.shared_bytes, std::byte{0xFF});
      for (int stage = -1; stage < pass.stages; ++stage) {
        for (int thread = 0; thread < pass.threads; ++thread) {
          const cuda::FftBlock<Real, TowardsModes> work(launch, shared.data(), block, thread);
          stage < 0 ? work.find_lines() : work.run_stage(stage);
        }
      }
    }
    void operator()(const cuda::FftLaunch<Real>& launch) const {
      for (unsigned block = 0; block << launch.pass.line_bits < launch.lines; ++block)
        run_block(launch, block);
    }
    void operator()(const cuda::FftPair<Real>& pair) const {
      ASSERT_EQ(pair.launches[0].pass.threads, pair.launches[1].pass.threads);
      std::vector<unsigned> progress(pair.planes);
      for (unsigned block = 0; block < pair.all_blocks(); ++block) {
        const cuda::PairTask task = pair.task(block);
        if (task.plane >= pair.planes) continue;
        ASSERT_EQ(task.pass == 1, progress[task.plane]++ >= pair.blocks[0]);
        run_block(pair.launches[task.pass], task.block);
      }
      EXPECT_EQ(progress, std::vector(pair.planes, pair.round_blocks()));
    }
  };

  /// As a card with this much shared memory would compute them. One with a cache must pair passes.
  Results on_host(int shared_bytes, std::int64_t cache_bytes) const {
    cuda::FusedFft<Real> fft(
        plan, {.multiprocessors = 2, .cache_bytes = cache_bytes, .shared_bytes = shared_bytes});
    EXPECT_EQ(fft.pairing(grid_count, true).has_value(), cache_bytes > 0);
    std::vector<unsigned> progress(max_paired_planes);
    EXPECT_TRUE(fft.applies());
    const std::vector<std::byte>& tables = fft.make_tables();
    Results results{Array<Real>(coefficients.size(), NAN), filled_outside(grids, NAN)};
    cuda::FftArrays<Real> arrays{tables.data(),
                                 {factors[0].data(), factors[1].data(), factors[2].data()},
                                 cuda::as_pairs(results.second.data()),
                                 cuda::as_pairs(results.first.data()),
                                 grid_count,
                                 footprint,
                                 0,
                                 progress.data()};
    fft.for_each_launch(arrays, true, Host<true>{});
    Array<Real> given = coefficients;
    arrays.coefficients = cuda::as_pairs(given.data());
    std::ranges::fill(results.second, NAN);
    fft.for_each_launch(arrays, false, Host<false>{});
    return results;
  }

  void expect_alike(const Results& found, const Results& expected) const {
    const double bound = 4 * std::numeric_limits<Real>::epsilon();
    const std::string sizes =
        fmt::format("{} modes, {} cells", plan.mode_count(), plan.cell_count());
    EXPECT_LE(relative_error(found.first, expected.first), bound) << sizes;
    EXPECT_LE(relative_error(filled_outside(found.second, 0), filled_outside(expected.second, 0)),
              bound)
        << sizes;
  }

  GridPlan plan;
  std::int64_t grid_count;
  std::optional<CellRange> footprint;
  Array<Real> grids;
  Array<Real> coefficients;
  Deconvolution<Real> factors;
};

void expect_like_cpu(const GridPlan& plan, int shared_bytes,
                     std::optional<CellRange> footprint = std::nullopt,
                     std::int64_t cache_bytes = 0) {
  const Case<double> problem(plan, footprint);
  problem.expect_alike(
      problem.on_host(shared_bytes, cache_bytes),
      problem.on_device(*open_device({.backend = Backend::cpu, .threads = 1}), false));
}

TEST(GpuFftOnHost, EveryRadixWorksInEveryStage) {
  for (std::int64_t radix = 2; radix <= max_radix; ++radix) {
    for (const std::int64_t cells : {radix, radix * radix, radix * radix * radix, 32 * radix * 13})
      expect_like_cpu(plan_for({cells - cells / 3}, {cells}, static_cast<int>(radix)), 1 << 17);
  }
}

TEST(GpuFftOnHost, CropsEveryAxisWithEitherSignAndOrder) {
  for (int turn = 0; turn < 4; ++turn) {
    expect_like_cpu(plan_for({1}, {4}, turn), 1 << 14);
    expect_like_cpu(plan_for({7, 18}, {12, 30}, turn), 1 << 14);
    expect_like_cpu(plan_for({6, 5, 19}, {6, 5, 28}, turn), 1 << 14);
  }
}

TEST(GpuFftOnHost, SplitsALongSlowestAxis) {
  constexpr int shared_bytes = 2048;
  int turn = 0;
  for (const auto& [modes, cells, passes] :
       std::vector<std::tuple<Shape, Shape, std::size_t>>{{{301}, {420}, 2},
                                                          {{5000}, {7560}, 3},
                                                          {{99, 17}, {150, 24}, 3},
                                                          {{70, 3, 5}, {96, 4, 6}, 4}}) {
    const GridPlan plan = plan_for(modes, cells, turn++);
    EXPECT_EQ(plan_fft_passes(plan, true, {.shared_bytes = shared_bytes}).size(), passes);
    expect_like_cpu(plan, shared_bytes);
  }
}

TEST(GpuFftOnHost, TheCostModelCountsThePassesThatALengthsFactorsAllow) {
  const Hardware hardware{.multiprocessors = 132, .shared_bytes = 227 << 10};
  for (const auto& [cells, passes] : {std::pair{3456 * 3584, 2}, std::pair{3072 * 4096, 3}}) {
    const GridPlan plan = plan_for({10000000}, {cells}, 0);
    EXPECT_EQ(count_slowest_passes(plan, true, hardware), passes);
    EXPECT_EQ(std::ssize(plan_fft_passes(plan, true, hardware)), passes);
  }
}

TEST(GpuFftOnHost, ABlockOfALongAxisHoldsAlignedModesWhateverTheirSignAndNumber) {
  constexpr int shared_bytes = 1 << 13;
  for (int turn = 0; turn < 16; ++turn) {
    const std::int64_t modes = 3000 + turn / 4 * 3;
    const GridPlan plan = plan_for({modes}, {4096}, turn);
    expect_like_cpu(plan, shared_bytes);
    cuda::FusedFft<double> fft(plan, {.shared_bytes = shared_bytes});
    ASSERT_FALSE(fft.make_tables().empty());
    int checked = 0;
    fft.for_each_launch(
        {.tables = nullptr, .factors = {}, .grids = nullptr, .coefficients = nullptr, .count = 1},
        true, [&](const auto& launch) {
          if constexpr (requires { launch.pass; }) {
            if (!launch.pass.reaches_coefficients) return;
            const int lines = 1 << launch.pass.line_bits;
            ASSERT_GT(lines, 1);
            const int first = static_cast<int>(launch.planes.first);
            const int lowest_mode = plan.sign < 0 ? first : -(first + lines - 1);
            EXPECT_EQ(
                (lowest_mode + (plan.mode_order == ModeOrder::centered ? modes / 2 : 0)) % lines,
                0);
            ++checked;
          }
        });
    EXPECT_EQ(checked, 1);
  }
}

/// From the middle of the slowest axis, or around its end.
CellRange third_of(const GridPlan& plan, bool wraps) {
  const std::int64_t planes = plan.axes[0].cells;
  const std::int64_t pitch = plan.cell_count() / planes;
  return {(wraps ? planes * 9 / 20 : planes / 4) * 2 * pitch, planes / 6 * 2 * pitch};
}

TEST(GpuFftOnHost, KeepsToAFootprint) {
  int turn = 0;
  for (const auto& [modes, cells] :
       std::vector<std::pair<Shape, Shape>>{{{40}, {60}},
                                            {{5000}, {7560}},
                                            {{21, 9}, {30, 12}},
                                            {{99, 17}, {150, 24}},
                                            {{70, 3, 5}, {96, 4, 6}}}) {
    for (const bool wraps : {false, true}) {
      const GridPlan plan = plan_for(modes, cells, turn++);
      expect_like_cpu(plan, 2048, third_of(plan, wraps));
    }
  }
}

/// The last grids have more planes than one launch can count.
TEST(GpuFftOnHost, PairsThePassesOverPlanesThatFitTheCache) {
  int turn = 0;
  for (const auto& [modes, cells] :
       std::vector<std::pair<Shape, Shape>>{{{31, 17, 21}, {40, 22, 30}},
                                            {{80, 5, 19}, {96, 6, 28}},
                                            {{1500, 3, 4}, {1800, 4, 6}}}) {
    const GridPlan plan = plan_for(modes, cells, turn++);
    const std::int64_t cache_bytes = 16 * plan.cell_count();
    expect_like_cpu(plan, 1 << 13, std::nullopt, cache_bytes);
    expect_like_cpu(plan, 1 << 13, third_of(plan, true), cache_bytes);
  }
  const GridPlan cached = plan_for({31, 5, 9}, {40, 6, 12}, turn);
  expect_like_cpu(cached, 1 << 13, third_of(cached, true), 1 << 20);
}

/// The last strip of each grid is short.
TEST(GpuFftOnHost, PairsThePassesOfASplitAxisInStrips) {
  int turn = 0;
  for (const auto& [modes, cells] :
       std::vector<std::pair<Shape, Shape>>{{{301, 37}, {420, 48}}, {{290, 53}, {384, 70}}}) {
    const GridPlan plan = plan_for(modes, cells, turn++);
    const std::int64_t cache_bytes = 16 * plan.cell_count();
    expect_like_cpu(plan, 1 << 12, std::nullopt, cache_bytes);
    expect_like_cpu(plan, 1 << 12, third_of(plan, true), cache_bytes);
  }
}

TEST(GpuFftOnHost, LeavesLargePrimesAndOverlongRowsToTheLibrary) {
  EXPECT_TRUE(plan_fft_passes(plan_for({20}, {34}, 0), false, {}).empty());
  EXPECT_TRUE(plan_fft_passes(plan_for({4, 9000}, {8, 16384}, 0), false, {}).empty());
}

template <typename Real>
void expect_like_cufft(Device& gpu, const GridPlan& plan) {
  ASSERT_FALSE(plan_fft_passes(plan, sizeof(Real) == 8, gpu.hardware()).empty());
  const Case<Real> problem(plan);
  problem.expect_alike(problem.on_device(gpu, true), problem.on_device(gpu, false));
}

TEST(GpuFft, MatchesCufft) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  int turn = 0;
  for (const Shape& cells : std::vector<Shape>{
           {4}, {2058}, {1 << 20}, {705600}, {90, 3000}, {9216, 40}, {22, 26, 60}, {4096, 6, 10}}) {
    Shape modes;
    for (const std::int64_t length : cells) modes.push_back(length - length / 3);
    expect_like_cufft<float>(*gpu, plan_for(modes, cells, turn++));
    expect_like_cufft<double>(*gpu, plan_for(modes, cells, turn));
  }
}

template <typename Real>
void expect_pairs_like_cufft(Device& gpu, const GridPlan& plan, std::int64_t grids,
                             std::optional<CellRange> footprint = std::nullopt) {
  ASSERT_TRUE(cuda::FusedFft<Real>(plan, gpu.hardware()).pairing(grids, true).has_value());
  const Case<Real> problem(plan, footprint, grids);
  problem.expect_alike(problem.on_device(gpu, true), problem.on_device(gpu, false));
}

/// A row of 126 cells ends within a sector of memory.
TEST(GpuFft, PairedPassesMatchCufft) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  const Hardware& hardware = gpu->hardware();
  if (hardware.cache_bytes < std::int64_t{hardware.multiprocessors} * hardware.shared_bytes * 3 / 2)
    GTEST_SKIP() << "this card's cache is too small for paired passes";
  for (const GridPlan& plan :
       {plan_for({75, 101, 97}, {96, 120, 126}, 1), plan_for({81, 97}, {100, 126}, 2)}) {
    const std::int64_t grids = hardware.cache_bytes / 4 / plan.cell_count() + 1;
    expect_pairs_like_cufft<float>(*gpu, plan, grids);
    expect_pairs_like_cufft<double>(*gpu, plan, grids / 2 + 1, third_of(plan, true));
  }
  const GridPlan cached = plan_for({220, 221}, {256, 256}, 3);
  expect_pairs_like_cufft<float>(*gpu, cached, hardware.cache_bytes / 8 / cached.cell_count());
  const GridPlan split = plan_for({4001, 555}, {5600, 630}, 0);
  expect_pairs_like_cufft<double>(*gpu, split, hardware.cache_bytes / 8 / split.cell_count() + 2,
                                  third_of(split, true));
}

TEST(GpuFft, KeepsToAFootprintWithEitherFft) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  // Only cuFFT takes the factor 17.
  for (const Shape& cells : std::vector<Shape>{{705600}, {9216, 40}, {60, 26, 22}, {68, 30}}) {
    for (const bool wraps : {false, true}) {
      const GridPlan plan = plan_for(cells, cells, 0);
      const Case<float> problem(plan, third_of(plan, wraps));
      problem.expect_alike(problem.on_device(*gpu, true), problem.on_device(*gpu, false));
    }
  }
}

}  // namespace
}  // namespace nufft::testing
