#include <fftw3.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "cpu/fftw/fftw.hpp"

namespace nufft::testing {
namespace {

TEST(CpuFftw, PlansBesideAThreadThatPlansForItself) {
  std::atomic<int> own_plans = 0;
  const std::jthread other([&](const std::stop_token& stop) {
    alignas(64) fftw_complex from[1];
    alignas(64) fftw_complex to[1];
    while (!stop.stop_requested()) {
      fftw_destroy_plan(fftw_plan_dft_1d(20 + own_plans++ % 700, from, to, 1, FFTW_ESTIMATE));
    }
  });
  for (int round = 0; round < 1500 || own_plans < 1500; ++round) {
    const int length = 20 + round % 700;
    const std::vector<std::complex<double>> ones(length, 1);
    std::vector<std::complex<double>> sums(length);
    cpu::LineFft<double>(length, 1)(ones.data(), sums.data());
    ASSERT_NEAR(sums[0].real(), length, 1e-9);
  }
}

}  // namespace
}  // namespace nufft::testing
