#include "fields/series/library/search_team.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/thread_pool.hpp"

namespace nufft::series {
namespace {

/// Larger searches would take too much memory for every thread to have one.
bool suits_one_thread(const PeriodogramOptions& options, std::int64_t points,
                      const Hardware& hardware) {
  return !hardware.is_gpu && hardware.threads > 1 && points <= 1 << 14 &&
         options.frequency.count <= 1 << 21;
}

}  // namespace

double team_bytes(const PeriodogramOptions& options, bool is_double, std::int64_t points,
                  const Hardware& hardware) {
  const double together = design_search(options, is_double, points, hardware).bytes;
  if (!suits_one_thread(options, points, hardware)) return together;
  Hardware member = hardware;
  member.threads = 1;
  return together + hardware.threads * design_search(options, is_double, points, member).bytes;
}

template <typename Real>
std::vector<Peak> SearchTeam<Real>::run(const LightCurves& curves, Real* result,
                                        std::int64_t stride, std::int64_t peaks) {
  const std::int64_t count = curve_count(curves);
  const int threads = hardware_.threads;
  if (count < std::max(threads / 2, 2) ||
      !suits_one_thread(options_, longest_curve(curves), hardware_))
    return together_.run(curves, result, stride, peaks);

  std::vector<Peak> all(count * peaks);
  std::vector<std::optional<Member>> members(threads);
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  for_each_item(threads, count, [&](int worker, std::int64_t curve) {
    if (has_failed) return;
    LightCurves own = curves;
    own.offsets = curves.offsets.subspan(curve, 2);
    Real* const row =
        result == nullptr ? nullptr : result + curve * options_.frequency.count * stride;
    try {
      if (!members[worker]) members[worker].emplace(options_);
      std::ranges::copy(members[worker]->search.run(own, row, stride, peaks),
                        all.begin() + curve * peaks);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  return all;
}

template class SearchTeam<float>;
template class SearchTeam<double>;

}  // namespace nufft::series
