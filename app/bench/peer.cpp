#include "bench/peer.hpp"

#ifdef NUFFT_PEER_LIBRARY
#include <cuda_runtime_api.h>
#include <cufinufft.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "nufft/errors.hpp"
#endif

namespace nufft::bench {

#ifdef NUFFT_PEER_LIBRARY
namespace {

/// The peer links cuFFT, so it is loaded only once a GPU is known to work.
template <typename Function>
Function* peer_function(const char* name) {
  static void* const library = dlopen(NUFFT_PEER_LIBRARY, RTLD_NOW);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr)
    throw InputError(fmt::format("{} cannot be loaded from {}", name, NUFFT_PEER_LIBRARY));
  return reinterpret_cast<Function*>(function);
}

#define NUFFT_PEER(name)                                                                          \
  [] {                                                                                            \
    if constexpr (sizeof(Real) == 4) {                                                            \
      static const auto function =                                                                \
          peer_function<decltype(cufinufftf_##name)>("cufinufftf_" #name);                        \
      return function;                                                                            \
    } else {                                                                                      \
      static const auto function = peer_function<decltype(cufinufft_##name)>("cufinufft_" #name); \
      return function;                                                                            \
    }                                                                                             \
  }()

template <typename Real>
class PeerPlan {
 public:
  PeerPlan(const PeerProblem<Real>& problem, int method, double upsampling) : problem_(problem) {
    cufinufft_opts options;
    peer_function<decltype(cufinufft_default_opts)>("cufinufft_default_opts")(&options);
    options.gpu_method = method;
    options.upsampfac = upsampling;
    std::array<std::int64_t, max_dimensions> modes{1, 1, 1};
    std::ranges::reverse_copy(problem.modes, modes.begin());
    // Status 1 only warns that the tolerance is beyond it.
    works = NUFFT_PEER(makeplan)(problem.type, problem.dimensions, modes.data(),
                                 problem.type == 2 ? -1 : 1, static_cast<int>(problem.batch),
                                 static_cast<Real>(problem.tolerance), &plan_, &options) <= 1;
    made_ = works;
  }
  PeerPlan(const PeerPlan&) = delete;
  PeerPlan& operator=(const PeerPlan&) = delete;
  ~PeerPlan() {
    if (made_) destroy_(plan_);
    cudaGetLastError();
  }

  void set_points(std::int64_t set = 0) {
    // Its first axis is the fastest.
    const auto axis = [&](const auto& arrays, int index, std::int64_t offset) -> Real* {
      Real* array = index < problem_.dimensions ? arrays[problem_.dimensions - 1 - index] : nullptr;
      return array == nullptr ? nullptr : array + offset;
    };
    const auto& sources = problem_.coordinates;
    const auto& targets = problem_.target_coordinates;
    const std::int64_t first = set * problem_.points;
    works = works && NUFFT_PEER(setpts)(plan_, problem_.points, axis(sources, 0, first),
                                        axis(sources, 1, first), axis(sources, 2, first),
                                        static_cast<int>(problem_.targets), axis(targets, 0, 0),
                                        axis(targets, 1, 0), axis(targets, 2, 0)) == 0;
  }

  void execute() {
    using Complex = std::conditional_t<sizeof(Real) == 4, cuFloatComplex, cuDoubleComplex>;
    const std::int64_t modes = checked_product(problem_.modes, "the modes");
    for (std::int64_t set = 0; set < problem_.sets; ++set) {
      if (problem_.sets > 1) set_points(set);
      works =
          works && NUFFT_PEER(execute)(
                       plan_, reinterpret_cast<Complex*>(problem_.values + set * problem_.points),
                       reinterpret_cast<Complex*>(problem_.coefficients + set * modes)) == 0;
    }
  }

  bool works = false;

 private:
  const PeerProblem<Real>& problem_;
  using Handle = std::conditional_t<sizeof(Real) == 4, cufinufftf_plan, cufinufft_plan>;
  Handle plan_{};
  int (*destroy_)(Handle) = NUFFT_PEER(destroy);
  bool made_ = false;
};

/// Empties the pool that the peer allocates from, and tells it to keep what it gets from now on.
void reset_memory_pool(Device& device) {
  device.wait();
  int ordinal = 0;
  cudaGetDevice(&ordinal);
  cudaMemPool_t pool{};
  cudaDeviceGetDefaultMemPool(&pool, ordinal);
  cudaMemPoolTrimTo(pool, 0);
  auto everything = std::numeric_limits<std::uint64_t>::max();
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything);
}

/// Empty where the peer refuses these settings, or is clearly slower with them than `best`.
template <typename Real>
std::optional<Timing> time_settings(Device& device, const PeerProblem<Real>& problem, int method,
                                    double upsampling, double best) {
  reset_memory_pool(device);
  const std::int64_t free_before = device.free_bytes();
  PeerPlan<Real> plan(problem, method, upsampling);
  plan.set_points();
  const auto execute = [&] { plan.execute(); };
  // A first run may load kernels, which takes well under this.
  constexpr double loading_seconds = 0.1;
  const double hopeless = std::min(2 * best, best + 0.002);
  if (device.time(execute) > hopeless + loading_seconds || device.time(execute) > hopeless ||
      !plan.works)
    return std::nullopt;

  Timing timing{.method = fmt::format("method {}, upsampling {}", method, upsampling),
                .bytes = free_before - device.free_bytes()};
  if (problem.sets == 1) timing.set_points = median_seconds(device, [&] { plan.set_points(); });
  timing.execute = median_seconds(device, execute);
  if (problem.time_planning) {
    timing.plan = median_wall_seconds([&] {
      PeerPlan<Real> fresh(problem, method, upsampling);
      fresh.set_points();
      fresh.execute();
      device.wait();
    });
  }
  return timing;
}

}  // namespace

std::string peer_library() { return NUFFT_PEER_LIBRARY; }

template <typename Real>
void measure_peer(Device& device, const PeerProblem<Real>& problem,
                  const std::function<double()>& error, Row& row) {
  if (!device.is_gpu()) return;
  double least_plan = std::numeric_limits<double>::infinity();
  for (const double upsampling : {2.0, 1.25}) {
    // Its usual winners come first, so that the losers are dropped after one run.
    for (const int method : problem.type == 2  ? std::vector{1, 2}
                            : problem.sets > 1 ? std::vector{1, 2, 3}
                                               : std::vector{3, 2, 1}) {
      const double best = row.peer ? row.peer->execute : std::numeric_limits<double>::infinity();
      std::optional<Timing> timing = time_settings(device, problem, method, upsampling, best);
      if (!timing) continue;
      const double total = timing->set_points + timing->execute;
      row.peer_total = row.peer ? std::min(row.peer_total, total) : total;
      least_plan = std::min(least_plan, timing->plan);
      if (timing->execute >= best) continue;
      timing->error = error();
      row.peer = timing;
    }
  }
  if (row.peer) row.peer->plan = least_plan;
  reset_memory_pool(device);
}

#else

std::string peer_library() { return {}; }

template <typename Real>
void measure_peer(Device& /*device*/, const PeerProblem<Real>& /*problem*/,
                  const std::function<double()>& /*error*/, Row& /*row*/) {}

#endif

template void measure_peer(Device&, const PeerProblem<float>&, const std::function<double()>&,
                           Row&);
template void measure_peer(Device&, const PeerProblem<double>&, const std::function<double()>&,
                           Row&);

}  // namespace nufft::bench
