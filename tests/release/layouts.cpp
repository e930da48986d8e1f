// Names every public type and C function in an exported variable, so that abidiff can compare their
// layouts and signatures. The library's own symbols cover the arguments of C++ functions.

#include <cstddef>
#include <utility>

#include "nufft/backproject.hpp"
#include "nufft/inverse.hpp"
#include "nufft/nufft.h"
#include "nufft/plan.hpp"
#include "nufft/type3.hpp"

#define EXPOSE(name, ...) NUFFT_EXPORT __VA_ARGS__* layout_of_##name = nullptr
#define EXPOSE_FUNCTION(name) EXPOSE(name, decltype(name))
/// A constant is seen as the length of an array.
#define EXPOSE_CONSTANT(name, ...) NUFFT_EXPORT char value_of_##name[1 + (__VA_ARGS__)] = {}
#define EXPOSE_OPTION(name)                             \
  EXPOSE(option_##name, decltype(nufft_options::name)); \
  EXPOSE_CONSTANT(option_offset_##name, offsetof(nufft_options, name))

extern "C" {

EXPOSE(compute, nufft::Compute);
EXPOSE(options, nufft::Options);
EXPOSE(points, nufft::Points);
EXPOSE(solver_options, nufft::SolverOptions);
EXPOSE(aperture, nufft::Aperture);
EXPOSE(scene, nufft::Scene);
EXPOSE(backprojection_options, nufft::BackprojectionOptions);

// What functions return is no part of their symbols.
EXPOSE(plan_info, decltype(std::declval<nufft::Plan<float>>().info()));
EXPOSE(type3_info, decltype(std::declval<nufft::Type3Plan<float>>().info()));
EXPOSE(inverse_info, decltype(std::declval<nufft::InversePlan<float>>().info()));
EXPOSE(solver_report, decltype(std::declval<nufft::InversePlan<float>>().solve({}, {})));
EXPOSE(backprojection_info, decltype(std::declval<nufft::Backprojector<float>>().info()));

// Callers make room for these classes, whose members are private.
EXPOSE_CONSTANT(plan_bytes, sizeof(nufft::Plan<float>));
EXPOSE_CONSTANT(type3_plan_bytes, sizeof(nufft::Type3Plan<float>));
EXPOSE_CONSTANT(inverse_plan_bytes, sizeof(nufft::InversePlan<float>));
EXPOSE_CONSTANT(backprojector_bytes, sizeof(nufft::Backprojector<float>));
EXPOSE_CONSTANT(error_bytes, sizeof(nufft::Error));
EXPOSE_CONSTANT(input_error_bytes, sizeof(nufft::InputError));
EXPOSE_CONSTANT(resource_error_bytes, sizeof(nufft::ResourceError));
EXPOSE_CONSTANT(device_error_bytes, sizeof(nufft::DeviceError));

// nufft_options may grow at its end, so its members are compared one by one.
EXPOSE_OPTION(size);
EXPOSE_OPTION(dimensions);
EXPOSE_OPTION(precision);
EXPOSE_OPTION(modes);
EXPOSE_OPTION(tolerance);
EXPOSE_OPTION(scale);
EXPOSE_OPTION(spacing);
EXPOSE_OPTION(origin);
EXPOSE_OPTION(sign);
EXPOSE_OPTION(strict);
EXPOSE_OPTION(units);
EXPOSE_OPTION(mode_order);
EXPOSE_OPTION(backend);
EXPOSE_OPTION(device);
EXPOSE_OPTION(threads);
EXPOSE_OPTION(deterministic);
EXPOSE_OPTION(external_workspace);
EXPOSE_OPTION(width);
EXPOSE_OPTION(oversampling);
EXPOSE_OPTION(batch);
EXPOSE_OPTION(memory_limit);
EXPOSE_OPTION(stream);

EXPOSE_FUNCTION(nufft_default_options);
EXPOSE_FUNCTION(nufft_create);
EXPOSE_FUNCTION(nufft_destroy);
EXPOSE_FUNCTION(nufft_set_points);
EXPOSE_FUNCTION(nufft_set_axes);
EXPOSE_FUNCTION(nufft_set_weights);
EXPOSE_FUNCTION(nufft_workspace_bytes);
EXPOSE_FUNCTION(nufft_set_workspace);
EXPOSE_FUNCTION(nufft_set_stream);
EXPOSE_FUNCTION(nufft_type1);
EXPOSE_FUNCTION(nufft_type2);
EXPOSE_FUNCTION(nufft_type3);
EXPOSE_FUNCTION(nufft_last_error);
EXPOSE_FUNCTION(nufft_version);
EXPOSE_FUNCTION(nufft_i0);

EXPOSE_CONSTANT(single, NUFFT_SINGLE);
EXPOSE_CONSTANT(double, NUFFT_DOUBLE);
EXPOSE_CONSTANT(auto, NUFFT_AUTO);
EXPOSE_CONSTANT(gpu, NUFFT_GPU);
EXPOSE_CONSTANT(cpu, NUFFT_CPU);
EXPOSE_CONSTANT(direct, NUFFT_DIRECT);
EXPOSE_CONSTANT(radians, NUFFT_RADIANS);
EXPOSE_CONSTANT(cycles, NUFFT_CYCLES);
EXPOSE_CONSTANT(cycles_per_fov, NUFFT_CYCLES_PER_FOV);
EXPOSE_CONSTANT(centered, NUFFT_CENTERED);
EXPOSE_CONSTANT(fft_order, NUFFT_FFT_ORDER);
}
