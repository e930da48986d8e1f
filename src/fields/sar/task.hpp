#pragma once

#include "check/self_test.hpp"
#include "fields/sar/inputs.hpp"

namespace nufft::sar {

run::TaskKind backproject_task();
run::TaskKind project_task();

/// It reads through the geometry, since that decides the plan.
std::unique_ptr<run::Task> make_radar_task(RadarInputs inputs, const ImagingKeys& keys);

/// Each kernel of backprojection and projection, and each way of range compression.
void self_test(const check::CheckCase& check_case);

}  // namespace nufft::sar
