#include "cpu/fftw.hpp"

#include <fftw3.h>
#include <fmt/format.h>
#include <pthread.h>

#include <mutex>
#include <string_view>

#include "nufft/errors.hpp"

namespace nufft::cpu {
namespace {

/// Only executing a plan is thread-safe in FFTW.
std::mutex planner_mutex;
/// A child must not be forked while another thread plans, since that thread will never finish
/// there.
[[maybe_unused]] const int plans_apart_from_fork = pthread_atfork(
    [] { planner_mutex.lock(); }, [] { planner_mutex.unlock(); }, [] { planner_mutex.unlock(); });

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

}  // namespace

template <typename Real>
LineFft<Real>::LineFft(std::int64_t length, int sign) {
  using Api = Fftw<Real>;
  // An estimating planner looks only at the addresses.
  alignas(64) typename Api::Complex from[1];
  alignas(64) typename Api::Complex to[1];
  const fftw_iodim64 line{length, 1, 1};
  typename Api::Plan plan = nullptr;
  {
    const std::scoped_lock lock(planner_mutex);
    plan = Api::plan(1, &line, 0, nullptr, from, to, sign, FFTW_ESTIMATE | FFTW_PRESERVE_INPUT);
  }
  if (plan == nullptr) throw ResourceError(fmt::format("FFTW has no plan for {} cells", length));
  plan_.reset(plan, [](typename Api::Plan finished) {
    const std::scoped_lock lock(planner_mutex);
    Api::destroy(finished);
  });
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
