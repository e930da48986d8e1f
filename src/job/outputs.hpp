#pragma once

// What keeps a job from writing over the wrong file.

#include <filesystem>
#include <span>

#include "job/job.hpp"

namespace nufft::job {

/// Throws an InputError if an output of these units is one of the files, under any name.
void require_inputs_safe(std::span<const Unit> units,
                         std::span<const std::filesystem::path> inputs);

/// Throws an InputError unless each of the unit's outputs is absent, this program's, or forced.
void require_replaceable(const Unit& unit, bool force);

}  // namespace nufft::job
