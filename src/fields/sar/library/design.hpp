#pragma once

#include <cstdint>
#include <optional>

#include "fields/sar/library/band.hpp"
#include "fields/sar/library/kernels.hpp"
#include "fields/sar/library/survey.hpp"
#include "nufft/backproject.hpp"
#include "plan/hardware.hpp"

namespace nufft::sar {

/// Everything that decides the numbers of a backprojection. It holds for any part of the surveyed
/// scene and aperture.
struct Design {
  bool is_double = false;
  bool gridding = true;  ///< False where every term is summed; the rest is then unused.

  int terms = 0;    ///< Of each range cell's polynomial.
  int width = 0;    ///< Samples that make a cell.
  double beta = 0;  ///< 0 for Lagrange interpolation.
  double oversampling = 0;

  /// The length of the zero-padded FFT; or 0, where the frequencies need a type 1 NUFFT.
  std::int64_t period = 0;
  double nufft_tolerance = 0;
  DoubleDouble carrier{};  ///< Hertz.
  RangeScale scale{};
  std::int32_t cells = 0;  ///< Of the table, per pulse.

  bool tiled = false;      ///< See `Pixels::tiled`.
  double tile_error = 0;   ///< The radians by which ranges then miss.
  double local_error = 0;  ///< See `Pixels::local_error`.
  double merge_error = 0;  ///< What the factorised method may add; 0 for the direct one.
  double predicted_error = 0;

  /// Samples of a profile that the table is made from.
  [[nodiscard]] std::int64_t samples() const { return cells + width - 1; }
  [[nodiscard]] int planes() const { return is_double ? terms : (terms + 1) / 2; }
};

/// Throws an InputError that names the first option out of range.
void validate(const BackprojectionOptions& options, bool is_double);

/// Whether `choose_design` would find one.
bool can_keep_tolerance(const Survey& survey, const Band& band,
                        const BackprojectionOptions& options, bool is_double);

/// The cheapest design that keeps the tolerance. Throws an InputError with the best that can be
/// met.
Design choose_design(const Survey& survey, const Band& band, const BackprojectionOptions& options,
                     bool is_double, const Hardware& hardware);

/// One that leaves a part of the tolerance for merging pulses, if there is any.
std::optional<Design> choose_merging_design(const Survey& survey, const Band& band,
                                            const BackprojectionOptions& options, bool is_double,
                                            const Hardware& hardware);

/// The most relative l2 difference between the images of two backends.
double backend_agreement(const BackprojectionOptions& options, bool is_double);

/// All but `memory_bytes`.
BackprojectionInfo describe(const Design& design, const Survey& survey, const Band& band,
                            const BackprojectionOptions& options, const Hardware& hardware);

}  // namespace nufft::sar
