#pragma once

#include "fields/radio/library/clean.hpp"
#include "fields/radio/visibilities.hpp"

namespace nufft::radio {

/// CLEAN over a `SkyOperator`. It is no sum over rows, so where a job is cut by rows, an image's
/// first piece does all the work and reads the other rows itself. Later pieces add zeros.
std::unique_ptr<run::Procedure> make_clean_procedure(const Visibilities& visibilities,
                                                     CleanOptions options);

}  // namespace nufft::radio
