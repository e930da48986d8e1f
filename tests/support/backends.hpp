#pragma once

#include <gtest/gtest.h>

#include <string>

#include "backend/device.hpp"
#include "nufft/options.hpp"

/// Skips the test, visibly and with the reason, where no GPU is usable.
#define NUFFT_REQUIRE_GPU()                   \
  if (!nufft::survey_gpus().obstacle.empty()) \
  GTEST_SKIP() << "no GPU: " << nufft::survey_gpus().obstacle

/// Declares a suite whose TEST_P bodies run once on each backend.
#define NUFFT_BACKEND_SUITE(Name)                                                                 \
  using Name = nufft::testing::EveryBackend; /* NOLINT(bugprone-macro-parentheses) */             \
  INSTANTIATE_TEST_SUITE_P(On, Name, ::testing::Values(nufft::Backend::cpu, nufft::Backend::gpu), \
                           nufft::testing::backend_name)

namespace nufft::testing {

class EveryBackend : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::gpu) {
      NUFFT_REQUIRE_GPU();
    }
  }
  [[nodiscard]] static Compute compute() { return {.backend = GetParam()}; }
};

inline std::string backend_name(const ::testing::TestParamInfo<Backend>& info) {
  return info.param == Backend::gpu ? "gpu" : "cpu";
}

}  // namespace nufft::testing
