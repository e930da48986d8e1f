#pragma once

#include "config/transform_keys.hpp"
#include "io/inputs.hpp"
#include "run/task.hpp"

namespace nufft::fourier {

run::TaskKind type3_task();

/// Type 3 over open inputs. It reads through the points and targets, since their extents decide the
/// plan.
std::unique_ptr<run::Task> make_type3_task(io::Inputs inputs, const Options& options,
                                           const Accuracy& accuracy);

}  // namespace nufft::fourier
