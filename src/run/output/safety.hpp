#pragma once

// What keeps a job from writing over the wrong file, or under a name that misleads.

#include <filesystem>
#include <span>
#include <string_view>

#include "run/job.hpp"

namespace nufft::run {

struct OutputFormat {
  std::string_view name;
  std::string_view advice;

  /// Whether the extension is that of another format, whose readers would fail on the file.
  [[nodiscard]] bool is_belied_by(const std::filesystem::path& path) const;
};

inline constexpr OutputFormat result_format{
    "HDF5", "end it in .h5, and name any picture with output.preview"};
inline constexpr OutputFormat preview_format{"PNG", "end it in .png"};

/// Throws an InputError if an output of these subjobs is one of the files, under any name.
void require_inputs_safe(std::span<const Subjob> subjobs,
                         std::span<const std::filesystem::path> inputs);

/// Throws an InputError unless each of the subjob's outputs is absent, this program's, or forced.
void require_replaceable(const Subjob& subjob, bool force);

/// Tries the folder of each output, so that a job that could not be written is refused before the
/// work.
void require_writable(const Subjob& subjob);

}  // namespace nufft::run
