#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend/device.hpp"

namespace nufft::bench {

/// What one library did on one problem. Times are in seconds, and 0 where they do not apply.
struct Timing {
  std::string method{};
  double plan = 0;  ///< A new plan, its points, one execution and its end, by the wall clock.
  double set_points = 0;
  double execute = 0;
  double error = 0;  ///< Relative l2, against the direct sum on a sample of outputs.
  std::int64_t bytes = 0;
};

struct Row {
  std::string name;
  double tolerance = 0;  ///< 0 where none is promised.
  Timing ours{};
  /// The peer's fastest settings for execution, and the least that any took with `set_points`.
  std::optional<Timing> peer{};
  double peer_total = 0;
  std::map<std::string, double> figures{};  ///< Anything else, such as "pixel_pulses_per_second".
};

struct Context {
  Compute compute;   ///< As the command line asks. A suite for one backend sets that itself.
  std::string only;  ///< Text that a row's name must hold.
  std::function<void(const Row&)> report;
  std::filesystem::path problem_folder{};  ///< Where to save the transforms' problems, if anywhere.

  [[nodiscard]] bool wants(const std::string& name) const {
    return name.find(only) != std::string::npos;
  }
};

/// Each suite's file adds it to `nufft bench --suite` with one constant of this type.
struct SuiteRegistration {
  SuiteRegistration(const char* name, void (*run)(const Context&));
};

/// The median time of `work` on the device, over at least 5 runs after one to warm up.
double median_seconds(Device& device, const std::function<void()>& work);
/// The same by the wall clock, for work that waits for its own end.
double median_wall_seconds(const std::function<void()>& work);

/// Uniform in [low, high), and the same on every machine.
template <typename Real>
std::vector<Real> random_numbers(std::int64_t count, std::uint64_t seed, double low, double high);
template <typename Real>
std::vector<std::complex<Real>> random_values(std::int64_t count, std::uint64_t seed);

/// 100 places among `count` outputs, or all of them if that is fewer.
std::vector<std::int64_t> sample_outputs(std::int64_t count);

/// The relative l2 error of `output`, in the device's memory, at the places in `sample`.
template <typename Real>
double sampled_error(Device& device, const std::complex<Real>* output,
                     const std::vector<std::int64_t>& sample,
                     const std::vector<std::complex<double>>& exact);

}  // namespace nufft::bench
