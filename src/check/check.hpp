#pragma once

#include <memory>
#include <string>

#include "check/report.hpp"
#include "check/stages.hpp"
#include "job/job.hpp"

namespace nufft::check {

struct Request {
  bool everything = false;  ///< Every file, item and output, in place of a sample.
  bool figures = false;     ///< For the page.
  bool direct = false;      ///< The backend "direct" stands in for the CPU's gridding.
  bool plan_only = false;   ///< Fill in the method and the sampling, and compute nothing.
  std::int64_t memory_limit = 0;
  double least_terms = 0x1p28;  ///< Of the exact sum, however small the job.
};

/// The devices that a check runs on.
class Devices {
 public:
  /// Throws a DeviceError where the GPU is required, here or by `compute`, and not usable.
  Devices(const Compute& compute, bool require_gpu);

  [[nodiscard]] Sides sides() const { return {{cpu_.get()}, {gpu_.get()}}; }
  /// Why the GPU does not run; empty where it does.
  [[nodiscard]] const std::string& gpu_obstacle() const { return gpu_obstacle_; }
  [[nodiscard]] Machine machine() const;

 private:
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Device> gpu_;
  std::string gpu_obstacle_;
};

/// Checks one data set, and adds what it finds to the report. Stages, timings and figures come from
/// the first that a report is given.
void check_task(const std::shared_ptr<const job::Task>& task, const Sides& sides,
                const Request& request, Report& report);

/// Checks the job's first data set, or all. `read` is told each one's files before it is checked.
Report check_job(const job::Job& job, const Devices& devices, const Request& request,
                 const std::function<void(std::span<const std::filesystem::path>)>& read);

}  // namespace nufft::check
