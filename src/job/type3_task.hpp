#pragma once

#include <memory>

#include "job/point_inputs.hpp"

namespace nufft::job {

/// Type 3 over open inputs. It reads through the points and targets, since their extents decide the
/// plan.
std::unique_ptr<Task> make_type3_task(io::Inputs inputs, const Options& options,
                                      const Accuracy& accuracy);

}  // namespace nufft::job
