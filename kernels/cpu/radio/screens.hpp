// `radio::AddPlane` and `radio::FillPlane`, in loops that the compiler vectorises.

#pragma once

#include "backend/device.hpp"
#include "fields/radio/library/image_steps.hpp"

namespace nufft::cpu {

template <typename Real>
void add_plane(const Device& device, const radio::Screen<Real>& screen,
               const radio::PlaneModes<Real>& modes, radio::Pixels<Real> image);
template <typename Real>
void fill_plane(const Device& device, const radio::Screen<Real>& screen,
                const radio::PlaneModes<Real>& modes, radio::Pixels<const Real> image);

}  // namespace nufft::cpu
