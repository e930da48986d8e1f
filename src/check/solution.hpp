#pragma once

#include "check/results.hpp"

namespace nufft::check {

/// For a task that inverts its operator, and so has no exact sum. Judges the operator in all three
/// directions, each solution by the equations that it should solve, and the two against each other.
/// `gpu` and `pictures` may be null.
void judge_solution(const Subject& subject, const Computed& cpu, const Computed* gpu,
                    Report& report, std::vector<Picture>* pictures);

}  // namespace nufft::check
