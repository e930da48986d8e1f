// Makes a Stokes parameter of a file's correlations, by the IAU's definitions.

#pragma once

#include <complex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nufft::radio {

/// What `radio.stokes` may be.
extern const std::vector<std::string_view> stokes_names;

/// The name of a correlation in FITS's numbering, which UVH5 shares, and in casacore's.
std::string correlation_from_fits(int code);
std::string correlation_from_casa(int code);

/// The two correlations behind a parameter. One that is stored as it is stands for both.
struct Hands {
  int first = 0;
  int second = 0;
  std::complex<double> first_factor = 1;
  std::complex<double> second_factor = 0;

  [[nodiscard]] std::complex<double> value(std::complex<double> one,
                                           std::complex<double> other) const {
    return first_factor * one + second_factor * other;
  }
  /// The inverse variance of that value; 0 if either weight is not above 0.
  [[nodiscard]] double weight(double one, double other) const {
    if (!(one > 0 && other > 0)) return 0;
    return first == second ? one : 4 / (1 / one + 1 / other);
  }
};

/// With `are_summed`, the file's convention is I = XX + YY, and not their mean. Throws an
/// InputError that says what `file` holds where that is not enough.
Hands choose_hands(std::string_view stokes, std::span<const std::string> correlations,
                   bool are_summed, std::string_view file);

}  // namespace nufft::radio
