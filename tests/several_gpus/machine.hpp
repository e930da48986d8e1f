#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "several_gpus/stand_in.hpp"

namespace nufft::testing {

using stand_in::Card;
using stand_in::cards;

/// The library looks at a machine only once, so each one gets a process of its own.
inline void on_machine(const std::vector<Card>& machine, void (*test)()) {
  const auto run = [&] {
    cards() = machine;
    test();
    const ::testing::TestResult& result =
        *::testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part)
      std::cerr << result.GetTestPartResult(part);
    std::_Exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

}  // namespace nufft::testing
