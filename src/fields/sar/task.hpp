#pragma once

#include "check/self_test.hpp"
#include "fields/sar/inputs.hpp"

namespace nufft::sar {

run::TaskKind backproject_task();

/// It reads through the geometry, since that decides the plan.
std::unique_ptr<run::Task> make_backproject_task(BackprojectInputs inputs,
                                                 const BackprojectionOptions& options,
                                                 const Accuracy& accuracy);

/// Each kernel of backprojection and each way of range compression, in each precision.
void self_test(const check::CheckCase& check_case);

}  // namespace nufft::sar
