#pragma once

// The collections that the tests of backprojection share.

#include <functional>
#include <map>
#include <string>

#include "fields/sar/library/problem.hpp"
#include "fields/sar/scenario.hpp"

namespace nufft::testing {

inline constexpr Triple on_the_globe{4.1e6 + 0.3, 3.3e5 + 0.7, 4.85e6 + 0.1};

Scenario changed(const Scenario::Settings& settings, const std::function<void(Scenario&)>& change);

// Changes to a scenario of the default sizes.
void add_receiver(Scenario& scenario);
void round_frequencies(Scenario& scenario);
void scatter_frequencies(Scenario& scenario);
void list_pixels(Scenario& scenario);

/// One of every kind, by name.
std::map<std::string, Scenario> scenarios();

sar::Problem surveyed(const Scenario& scenario);

}  // namespace nufft::testing
