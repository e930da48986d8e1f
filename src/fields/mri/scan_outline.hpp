// What `nufft init` can tell of a scan from its files.

#pragma once

#include "config/starter.hpp"

namespace nufft::mri {

struct ScanOutline {
  struct Line {
    std::string code;
    std::string comment{};
  };

  std::filesystem::path file{};  ///< That of the values.
  std::vector<Line> inputs{};
  std::vector<Line> transform{};  ///< The modes and the units.
  Shape crop{};
  std::int64_t coils = 1;
  bool has_maps = false;
  bool has_noise = false;
  bool has_frames = false;
};

// Each gives nothing where the files are not of its kind.

std::optional<ScanOutline> outline_ismrmrd(std::span<const ListedFile> files);
std::optional<ScanOutline> outline_bart(std::span<const ListedFile> files);
std::optional<ScanOutline> outline_arrays(std::span<const ListedFile> files);

}  // namespace nufft::mri
