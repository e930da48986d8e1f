// What the terminal and the page both say.

#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "check/report.hpp"

namespace nufft::check {

/// Rows of equal length, the heading first. The last column is a verdict: "ok", "MISS" or "shown".
using Table = std::vector<std::vector<std::string>>;

/// A word for the whole, and a sentence on it.
struct Verdict {
  bool passed;
  std::string word;
  std::string reason;
};

Verdict verdict_of(const Report& report);
/// Of the self-test.
Verdict verdict_of(std::span<const Report> cases);

/// The job, the plan and the sample, as names and values.
Machine facts_of(const Report& report);
Machine timings_of(const Report& report);

/// What did not run has no row; the verdict says why.
Table comparison_table(const char* heading, std::span<const Comparison> comparisons);
Table case_table(std::span<const Report> cases);

}  // namespace nufft::check
