#pragma once

#include <memory>
#include <string>

#include "check/report.hpp"
#include "check/stages.hpp"
#include "run/job.hpp"
#include "run/scheduling/scheduler.hpp"

namespace nufft::check {

struct Request {
  bool everything = false;      ///< Every file, item and output, in place of a sample.
  bool figures = false;         ///< For the page.
  bool plan_only = false;       ///< Fill in the method and the sampling, and compute nothing.
  double least_terms = 0x1p28;  ///< Of the exact sum, however small the job.
};

/// The devices that a check runs on.
class Devices {
 public:
  /// Throws a DeviceError where the GPU is required, here or by `compute`, and not usable.
  Devices(const Compute& compute, const std::vector<int>& listed, bool require_gpu);

  [[nodiscard]] Backends backends() const { return {{cpu_.get()}, {gpu_.get()}}; }
  /// Why the GPU does not run; empty where it does.
  [[nodiscard]] const std::string& gpu_obstacle() const { return gpu_obstacle_; }
  [[nodiscard]] Machine machine() const;
  /// What `nufft run` would have, on the GPU where that runs.
  [[nodiscard]] const run::Budget& budget() const { return budget_; }

 private:
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Device> gpu_;
  std::string gpu_obstacle_;
  run::Budget budget_;
};

/// Checks one data set, by the plan and in the pieces of this schedule on both backends, and adds
/// what it finds to the report. Stages, timings and figures come from
/// the first that a report is given.
void check_task(const run::Task& task, const run::Schedule& schedule, const Backends& backends,
                const Request& request, Report& report);

/// Checks the job's first data set, or all. `read` is told each one's files before it is checked.
Report check_job(const run::Job& job, const Devices& devices, const Request& request,
                 const std::function<void(std::span<const std::filesystem::path>)>& read);

}  // namespace nufft::check
