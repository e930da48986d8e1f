#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "backend/device.hpp"
#include "nufft/options.hpp"

/// Where no GPU is usable, skips the test with the reason, or with NUFFT_TEST_GPU set fails it.
#define NUFFT_REQUIRE_GPU()                                                             \
  if (const std::string& obstacle = nufft::survey_gpus().obstacle; !obstacle.empty()) { \
    if (std::getenv("NUFFT_TEST_GPU") != nullptr) FAIL() << "no GPU: " << obstacle;     \
    GTEST_SKIP() << "no GPU: " << obstacle;                                             \
  }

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
