#include "check/self_test.hpp"

#include <fmt/format.h>

#include "check/check.hpp"

namespace nufft::check {

std::vector<Report> self_test(const Devices& devices, std::span<const SelfTest> tests) {
  std::vector<Report> reports;
  for (const SelfTest test : tests) {
    test([&](std::string_view task_name, const std::string& title, const run::Task& task) {
      const run::TaskInfo& info = task.info();
      Report& report = reports.emplace_back();
      report.task = task_name;
      report.title = fmt::format("{}, {}, {:.0e}", title, info.is_double ? "double" : "single",
                                 info.tolerance);
      report.gpu_obstacle = devices.gpu_obstacle();
      report.sampling.all_files = 1;
      check_task(task, run::make_schedule(task, devices.budget(), false), devices.backends(),
                 {.least_terms = 0}, report);
    });
  }
  return reports;
}

}  // namespace nufft::check
