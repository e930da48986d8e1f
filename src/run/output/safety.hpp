#pragma once

// What keeps a job from writing over the wrong file, or under a name that misleads.

#include <filesystem>
#include <span>
#include <string_view>

#include "run/job.hpp"

namespace nufft::run {

/// Whether the name promises a format other than HDF5 and PNG, whose readers would fail on either.
bool has_foreign_ending(const std::filesystem::path& path);

/// Throws an InputError if an output of these subjobs is one of the files, under any name.
void require_inputs_safe(std::span<const Subjob> subjobs,
                         std::span<const std::filesystem::path> inputs);

/// Throws an InputError unless each of the subjob's outputs is absent, this program's, or forced.
void require_replaceable(const Subjob& subjob, bool force);

/// Tries the folder of each output, so that a job that could not be written is refused before the
/// work.
void require_writable(const Subjob& subjob);

}  // namespace nufft::run
