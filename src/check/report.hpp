#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "run/task.hpp"

namespace nufft::check {

/// How far one array lies from another.
struct Difference {
  bool identical = true;  ///< Bit for bit.
  double relative = 0;    ///< In the l2 norm. Not a number where either array holds one.
  double worst = 0;       ///< The largest difference of one element, in `unit`.
  std::string unit = "of rms";
  std::string where{};  ///< Of that element, such as "cell [3, 40]".
};

/// Which of the report's three errors a comparison counts towards.
enum class Pair { none, cpu_vs_exact, gpu_vs_exact, gpu_vs_cpu };

struct Comparison {
  std::string name;
  std::optional<Difference> difference{};  ///< Empty where it did not run.
  std::optional<double> bound{};           ///< Of `relative`; 0 for identical bits. Empty for none.
  std::string basis{};                     ///< Of the bound, such as "rounding".
  Pair pair = Pair::none;

  /// It ran, and is out of bounds or not finite.
  [[nodiscard]] bool missed() const;
};

struct Sampling {
  run::Extent checked{0, 0, 0};  ///< Items and terms computed, and outputs summed exactly.
  run::Extent whole{0, 0, 0};
  Shape output_shape{};
  std::int64_t files = 0;
  std::int64_t all_files = 0;
};

struct Timing {
  double setup_seconds = 0;
  double compute_seconds = 0;
};

struct Picture {
  std::string title;
  std::string caption;
  std::string png;
};

struct Curve {
  std::string label;
  std::vector<std::pair<double, double>> points;
};

/// What only the page shows.
struct Figures {
  std::vector<Picture> pictures{};
  std::vector<Curve> mode_errors{};  ///< The prediction first.
  std::vector<Curve> window{};
};

struct Report {
  std::string title{};  ///< The config's name.
  std::string task{};
  std::string description{};
  std::vector<std::string> inputs{};
  std::string config{};  ///< Resolved, as TOML.
  double tolerance = 0;
  bool is_double = false;
  std::string gpu_obstacle{};  ///< Why the GPU did not run; empty where it did.
  run::Method method{};
  Sampling sampling{};

  std::vector<Comparison> stages{};   ///< GPU against CPU, in the order of the work.
  std::vector<Comparison> results{};  ///< Of whole transforms.
  std::optional<Timing> cpu_timing{};
  std::optional<Timing> gpu_timing{};
  std::vector<std::string> notes{};
  Figures figures{};

  /// Of results with one name, the report keeps the worst.
  void add_result(Comparison result);
  /// The first stage, or else result, that is out of bounds; null for none.
  [[nodiscard]] const Comparison* first_miss() const;
  [[nodiscard]] bool passed() const { return first_miss() == nullptr; }
  /// The largest error of this pair; empty where none ran.
  [[nodiscard]] std::optional<double> error(Pair pair) const;
  /// CPU time over GPU time, set-up apart.
  [[nodiscard]] std::optional<double> speed_up() const;
};

/// Hardware and library versions, as names and values.
using Machine = std::vector<std::pair<std::string, std::string>>;

}  // namespace nufft::check
