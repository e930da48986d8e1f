// The files of images that MRI programs exchange: BART's .cfl and NIfTI.
//
// Both store x fastest. Opened plainly, a file shows its axes reversed, as MATLAB's do. Where it
// holds images, its first axes are the modes in their own order, so that x goes with the first
// coordinate, and its other axes are batch axes, from the last to the first.

#pragma once

#include "io/formats.hpp"
#include "run/task.hpp"

namespace nufft::mri {

extern const io::Format cfl_format;
extern const io::Format nifti_format;
extern const run::ResultFormat cfl_result;
extern const run::ResultFormat nifti_result;

/// BART keeps one of its axes for coils, which the result's last batch axis may be.
void write_cfl(const run::TaskInfo& info, const run::Conversion& conversion, bool ends_in_coils);
/// BART's sizes of a .cfl file, from x on; empty for a file of another format.
Shape cfl_sizes(const std::filesystem::path& file);

// For the two formats:

/// The name under which a file is opened as images of so many axes.
io::DatasetPath image_view(const io::DatasetPath& path, int dimensions);
/// `stored` has at least three axes, and x last. It is shown as the path asks.
io::ArrayPointer present(const io::ArrayPointer& stored, const io::DatasetPath& path);

/// What these formats cannot hold goes into an HDF5 file beside them, whose name gains ".h5".
std::filesystem::path details_file(const std::filesystem::path& file);
void save_details(const run::TaskInfo& info, const run::Conversion& conversion);

/// As lines of text with no "#" at their start.
std::string identity_text(const run::Identity& identity);
std::optional<run::Identity> parse_identity(const std::string& text);

}  // namespace nufft::mri
