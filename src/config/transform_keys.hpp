// The keys of [transform].

#pragma once

#include <functional>

#include "config/config.hpp"
#include "core/sizes.hpp"
#include "nufft/options.hpp"

namespace nufft {

inline const Keys transform_keys{
    "transform.modes",     "transform.units",      "transform.spacing", "transform.origin",
    "transform.tolerance", "transform.strict",     "transform.sign",    "transform.scale",
    "transform.precision", "transform.mode_order", "transform.width",   "transform.oversampling"};

/// `transform.tolerance` and `transform.precision`.
struct Accuracy {
  enum class Choice { automatic, single, double_precision };

  static Accuracy read(Config& config);
  /// The working precision. Left to choose, it is single where the values are no wider and the
  /// task's planner answers that single precision keeps the tolerance.
  [[nodiscard]] bool is_double(bool values_fit_single,
                               const std::function<bool()>& single_keeps_tolerance) const {
    return precision == Choice::automatic ? !values_fit_single || !single_keeps_tolerance()
                                          : precision == Choice::double_precision;
  }

  double tolerance = 1e-5;
  Choice precision = Choice::automatic;
};

/// `transform.sign`, which is +1 or -1.
int read_sign(Config& config, int fallback);
/// `transform.scale`. A task without modes passes none.
double read_scale(Config& config, const Shape& modes);
/// `transform.width`; 0 where it is absent.
int read_width(Config& config);

/// The keys that go with `modes`, checked. `Options::sign` is type 1's, so the opposite of the key
/// where `sign_is_of_type2`.
Options read_transform_options(Config& config, const Accuracy& accuracy, bool sign_is_of_type2);
/// Those of type 3, which has no modes.
Options read_type3_options(Config& config, const Accuracy& accuracy);

}  // namespace nufft
