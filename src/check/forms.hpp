// A report, or the self-test's list of them, as a file.

#pragma once

#include <span>
#include <string>

#include "check/report.hpp"

namespace nufft::check {

std::string to_json(const Report& report, const Machine& machine);
std::string to_json(std::span<const Report> cases, const Machine& machine);

/// One page that loads nothing and runs no script.
std::string to_html(const Report& report, const Machine& machine);
std::string to_html(std::span<const Report> cases, const Machine& machine);

}  // namespace nufft::check
