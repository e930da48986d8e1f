#include "fields/mri/starter.hpp"

#include <fmt/format.h>

#include "fields/mri/formats/formats.hpp"
#include "fields/mri/scan_outline.hpp"
#include "io/endings.hpp"
#include "nufft/penalty.hpp"

namespace nufft::mri {
namespace {

void add_mri_table(StarterText& config, const ScanOutline& scan) {
  config.table("mri");
  if (scan.has_noise) config.line("prewhiten = true", "From the file's noise scans.");
  if (scan.coils > 8)
    config.line("# virtual_coils = 8", fmt::format("Faster than all {} coils.", scan.coils));
  config.line("# gradient_delay = true", "For radial scans: estimates and corrects the delays.");
  if (!scan.crop.empty())
    config.line("crop = " + format_shape(scan.crop), "The header's reconSpace.");
}

}  // namespace

std::optional<StarterText> starter_config(std::span<const ListedFile> files) {
  std::optional<ScanOutline> scan;
  for (const auto outline : {outline_ismrmrd, outline_bart, outline_arrays}) {
    if (!scan) scan = outline(files);
  }
  if (!scan) return std::nullopt;
  StarterText config;
  config.line(R"(task = "inverse")");
  config.input(scan->file);
  for (const auto& [code, comment] : scan->inputs) config.line(code, comment);
  if (scan->coils > 1 && !scan->has_maps)
    config.line(R"(coil_maps = "estimate")",
                fmt::format("Of the {} coils, by ESPIRiT.", scan->coils));
  config.table("transform");
  for (const auto& [code, comment] : scan->transform) config.line(code, comment);
  config.line("tolerance = 1e-3", "Far below a scan's noise.");
  add_mri_table(config, *scan);
  config.table("solver");
  config.line(R"(penalty = "wavelet")", R"(Or "total-variation".)");
  config.line(fmt::format("strength = {}", PenaltyOptions{}.strength),
              "More removes noise and streaks, and then detail.");
  if (scan->has_frames)
    config.line("frame_strength = 0.002", "The same from each frame to the next.");
  const bool is_bart = has_ending(scan->file, {".cfl"});
  config.output(scan->file, is_bart ? ".cfl" : nifti_result.obstacle.empty() ? ".nii" : ".h5");
  return config;
}

}  // namespace nufft::mri
