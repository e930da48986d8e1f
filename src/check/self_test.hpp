#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "check/report.hpp"

namespace nufft::check {

class Devices;

/// Checks one problem. `task_name` is as in a config; the title gains the precision and tolerance.
using CheckCase = std::function<void(std::string_view task_name, const std::string& title,
                                     const run::Task& task)>;

/// Makes seeded problems, and passes on each while its arrays are alive.
using SelfTest = void (*)(const CheckCase& check_case);

std::vector<Report> self_test(const Devices& devices, std::span<const SelfTest> tests);

}  // namespace nufft::check
