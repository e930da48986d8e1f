#pragma once

#include <string>
#include <vector>

#include "bench/bench.hpp"

namespace nufft::bench {

struct SuiteResult {
  std::string name;
  std::vector<Row> rows;
};

/// False where an error passes the tolerance or is not a number.
bool keeps_tolerance(const Row& row);

void print_heading(const std::string& suite);
void print_row(const Row& row);
/// The geometric means of the ratios to the peer, where there is one.
void print_summary(const SuiteResult& suite);

/// Such as "NVIDIA H100 80GB HBM3, CUDA 13.0, cuFFT 12.0.0; Intel Xeon, 16 threads".
std::string describe_machine(const Compute& compute);
std::string report_json(const std::vector<SuiteResult>& suites, const Compute& compute);

}  // namespace nufft::bench
