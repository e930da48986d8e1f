// The readers of telescopes' files.
//
// All three formats pair their coordinates and values in the same way, that of
// V = sum of I exp(+2 pi i (u l + v m + w (n - 1))). UVH5 takes its baselines the other way round,
// which negates uvw and conjugates the values, and so changes only the sign of the cross hands.

#pragma once

#include "fields/radio/observation.hpp"
#include "io/formats.hpp"

namespace nufft::radio {

std::unique_ptr<Observation> open_uvfits(const std::filesystem::path& file,
                                         const ObservationRequest& request);

bool is_uvh5(const std::filesystem::path& file);
std::unique_ptr<Observation> open_uvh5(const std::filesystem::path& file,
                                       const ObservationRequest& request);
/// Lets HDF5 read what h5py has compressed with LZF, where this build has liblzf.
void register_lzf_filter();

extern const io::Format measurement_set_format;
std::unique_ptr<Observation> open_measurement_set(const std::filesystem::path& folder,
                                                  const ObservationRequest& request);

}  // namespace nufft::radio
