#include <fftw3.h>
#include <fmt/format.h>
#include <pthread.h>

#include <mutex>
#include <string_view>

#include "core/recent_values.hpp"
#include "cpu/fftw/fftw.hpp"
#include "nufft/errors.hpp"

// FFTW exports these from version 3.3.5 on, but its header leaves them out.
extern "C" void fftw_set_planner_hooks(void (*before)(), void (*after)());
extern "C" void fftwf_set_planner_hooks(void (*before)(), void (*after)());

namespace nufft::cpu {
namespace {

// FFTW's planner has one state for the whole process, and only executing a plan is thread-safe. So
// FFTW is told to take this lock whenever anyone makes or destroys a plan, the calling program and
// its other libraries included. `fftw_make_planner_thread_safe` would do the same, but it does
// nothing in a process that has linked FFTW's OpenMP library.
std::mutex planner_mutex;
thread_local int planner_lock_depth = 0;

void lock_planner() {
  if (planner_lock_depth++ == 0) planner_mutex.lock();
}

/// A plan that was under way when the hooks were set ends without having locked.
void unlock_planner() {
  if (planner_lock_depth == 0) return;
  if (--planner_lock_depth == 0) planner_mutex.unlock();
}

struct PlannerLock {
  PlannerLock() { lock_planner(); }
  PlannerLock(const PlannerLock&) = delete;
  PlannerLock& operator=(const PlannerLock&) = delete;
  ~PlannerLock() { unlock_planner(); }
};

[[maybe_unused]] const int guards_planner = [] {
  fftw_set_planner_hooks(lock_planner, unlock_planner);
  fftwf_set_planner_hooks(lock_planner, unlock_planner);
  // A child must not be forked while another thread plans, since that thread never finishes there.
  return pthread_atfork(lock_planner, unlock_planner, unlock_planner);
}();

template <typename Real>
struct Fftw;
template <>
struct Fftw<float> {
  using Plan = fftwf_plan;
  using Complex = fftwf_complex;
  static constexpr auto plan = fftwf_plan_guru64_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};
template <>
struct Fftw<double> {
  using Plan = fftw_plan;
  using Complex = fftw_complex;
  static constexpr auto plan = fftw_plan_guru64_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};

template <typename Real>
std::shared_ptr<void> make_plan(std::int64_t length, int sign) {
  using Api = Fftw<Real>;
  // An estimating planner looks only at the addresses.
  alignas(64) typename Api::Complex from[1];
  alignas(64) typename Api::Complex to[1];
  const fftw_iodim64 line{length, 1, 1};
  typename Api::Plan plan = nullptr;
  {
    const PlannerLock lock;
    plan = Api::plan(1, &line, 0, nullptr, from, to, sign, FFTW_ESTIMATE | FFTW_PRESERVE_INPUT);
  }
  if (plan == nullptr) throw ResourceError(fmt::format("FFTW has no plan for {} cells", length));
  return {plan, [](typename Api::Plan finished) {
            const PlannerLock lock;
            Api::destroy(finished);
          }};
}

}  // namespace

template <typename Real>
LineFft<Real>::LineFft(std::int64_t length, int sign) {
  // A plan's table of phasors is about as large as a line.
  static auto& plans =
      RecentValues<std::pair<std::int64_t, int>, std::shared_ptr<void>>::create(32, 4 << 20);
  plan_ = *plans.get(
      {length, sign}, [&] { return make_plan<Real>(length, sign); },
      length * std::int64_t{sizeof(std::complex<Real>)});
}

template <typename Real>
void LineFft<Real>::operator()(const std::complex<Real>* from, std::complex<Real>* to) const {
  using Api = Fftw<Real>;
  Api::execute(static_cast<typename Api::Plan>(plan_.get()),
               reinterpret_cast<typename Api::Complex*>(const_cast<std::complex<Real>*>(from)),
               reinterpret_cast<typename Api::Complex*>(to));
}

template class LineFft<float>;
template class LineFft<double>;

std::string fftw_release() {
  std::string_view version = fftw_version;  // "fftw-3.3.10-sse2-avx"
  version.remove_prefix(version.find('-') + 1);
  return std::string(version.substr(0, version.find('-')));
}

}  // namespace nufft::cpu
