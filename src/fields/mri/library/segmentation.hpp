#pragma once

#include <complex>
#include <span>
#include <vector>

namespace nufft::mri {

struct Interval {
  double least = 0;
  double most = 0;

  /// Of numbers that are finite; otherwise it throws an InputError that calls them `name`.
  static Interval of(std::span<const double> numbers, const char* name);
  [[nodiscard]] double middle() const { return (least + most) / 2; }
  [[nodiscard]] double radius() const { return (most - least) / 2; }
};

/// exp(-2 pi i frequency time) as a short sum of products, each of a function of the frequency and
/// one of the time. No frequency and time within the two intervals has a larger error than asked.
class Segmentation {
 public:
  /// Throws an InputError where the phase spans too many turns.
  Segmentation(Interval hertz, Interval seconds, double error);

  [[nodiscard]] std::int64_t segments() const { return std::ssize(terms_); }
  /// Both write [segments, numbers].
  template <typename Real>
  void frequency_factors(std::span<const double> hertz, int threads,
                         std::complex<Real>* factors) const;
  template <typename Real>
  void time_factors(std::span<const double> seconds, int threads,
                    std::complex<Real>* factors) const;

  /// weight u(x) u(y), where x and y run from -1 to 1 over the intervals.
  struct Term {
    std::complex<double> weight;
    int parity;                        ///< 0 where u is even, and 1 where it is odd.
    std::vector<double> coefficients;  ///< Of u, for the Chebyshev polynomials of that parity.
  };

 private:
  /// `phase` gives the factor that all terms share, and `weighs` says who takes their weights.
  template <typename Real, typename Phase>
  void evaluate(std::span<const double> numbers, Interval interval, bool weighs, Phase phase,
                int threads, std::complex<Real>* factors) const;

  Interval hertz_, seconds_;
  int degrees_ = 0;
  std::vector<Term> terms_;
};

}  // namespace nufft::mri
