#pragma once

#include "backend/device.hpp"

namespace nufft::cuda {

/// Moves a GPU that uses its caller's stream to another, which first waits for the work so far.
void set_stream(Device& device, void* stream);

}  // namespace nufft::cuda
