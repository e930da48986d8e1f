#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nufft/errors.hpp"
#include "nufft/macros.hpp"
#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Single precision keeps backprojection tolerances from this one up.
inline constexpr double tightest_single_backprojection = 1e-5;

/// The frequencies as given, or the line through the first and the last.
enum class FrequencyModel { stored, uniform };
/// Symmetric, with peak 1. Taylor's has nbar = 4 and sidelobes at -35 dB.
enum class Taper { none, hann, hamming, taylor };
/// How range profiles are read between samples. Only Kaiser-Bessel promises the tolerance.
enum class Interpolation { kaiser_bessel, nearest, linear, cubic };

/// What the radar sent, and from where. Host memory; hertz, metres and radians. The last four may
/// be empty.
struct Aperture {
  std::span<const double> frequencies{};
  std::span<const double> positions{};           ///< [pulses, 3]
  std::span<const double> receiver_positions{};  ///< [pulses, 3]
  std::span<const double> reference_range{};     ///< [pulses]
  std::span<const double> range_correction{};    ///< [pulses], added to the reference range.
  std::span<const double> phase_correction{};  ///< [pulses]: samples are multiplied by exp(+i it).
};

struct ImageAxis {
  double start = 0;
  double step = 1;
  std::int64_t count = 0;
};

/// Where the pixels are: a grid [y.count, x.count], or a list. Host memory; metres.
struct Scene {
  ImageAxis x{};
  ImageAxis y{};
  double z = 0;
  std::span<const double> heights{};  ///< [y.count, x.count], in place of `z`.
  std::span<const double> pixels{};   ///< [count, 3], in place of all the above.
};

struct BackprojectionOptions {
  double tolerance = 1e-5;  ///< The most relative l2 error against the exact sum.
  int sign = +1;
  double scale = 1;
  FrequencyModel frequency_model = FrequencyModel::stored;
  std::array<Taper, 2> taper{Taper::none, Taper::none};  ///< Over pulses, and over frequencies.
  Interpolation interpolation = Interpolation::kaiser_bessel;
  /// Leave out pulses with non-finite geometry, and give 0 for such pixels, rather than refuse
  /// them.
  bool skip_invalid = false;
  int width = 0;  ///< Of the Kaiser-Bessel window, in range cells; 0 to choose.
  /// Range cells per resolution cell; 0 to choose, which is 8 for the other interpolations.
  double oversampling = 0;
  Compute compute{};
};

/// Pulse by pulse, or by merging pulses over parts of the image. Both keep the tolerance, and
/// `factorised` takes the direct way for pulses that cannot be merged within it.
enum class BackprojectionMethod { automatic, direct, factorised };

/// What may be given beside an aperture, a scene and options. Host memory.
struct BackprojectionDetails {
  BackprojectionMethod method = BackprojectionMethod::automatic;
  /// [pulses, frequencies], in place of `Aperture::frequencies`.
  std::span<const double> pulse_frequencies{};
  /// [pixels, 2]: the first pulse that each pixel sums, and the one after its last. Empty for all.
  std::span<const std::int32_t> dwell{};
  /// Where `Scene::pixels` holds the rows of a picture: their length. Neighbours then share work.
  std::int64_t pixel_columns = 1;
};

/// What a backprojector chose and found.
struct BackprojectionInfo {
  Backend backend = Backend::cpu;  ///< Never `automatic`.
  bool gridding = true;            ///< False where every term is summed.
  int width = 0;
  double oversampling = 0;
  double beta = 0;
  double predicted_error = 0;  ///< At most the tolerance, for Kaiser-Bessel.
  std::int64_t skipped_pulses = 0;
  std::int64_t skipped_pixels = 0;
  double unambiguous_range = 0;  ///< c / (2 x the median frequency step), in metres.
  bool ambiguous = false;        ///< Some pixels lie beyond it, where the image repeats.
  std::int64_t memory_bytes = 0;
};

/// SAR backprojection of one aperture onto one scene:
///
///   image(q) = scale sum_p sum_n values[p, n] exp(sign i 4 pi f_n (|a_p - q| - r_p) / c)
///
/// Values and images follow the rules of `Plan`: on a GPU they may be in device or host memory.
template <Precision Real>
class NUFFT_EXPORT Backprojector {
 public:
  using Complex = std::complex<Real>;

  /// The arrays are not needed afterwards.
  Backprojector(const Aperture& aperture, const Scene& scene,
                const BackprojectionOptions& options = {});
  Backprojector(const Aperture& aperture, const Scene& scene, const BackprojectionOptions& options,
                const BackprojectionDetails& details);
  Backprojector(Backprojector&&) noexcept;
  Backprojector& operator=(Backprojector&&) noexcept;
  ~Backprojector();

  /// Overwrites the image with that of all pulses. Values are [pulses, frequencies].
  void form_image(std::span<const Complex> values, std::span<Complex> image);
  /// Adds some consecutive pulses to the image, so that an aperture can go through in pieces.
  void add_pulses(std::int64_t first_pulse, std::span<const Complex> values,
                  std::span<Complex> image);

  /// The adjoint of `form_image`: overwrites the values with the echoes that the image would give.
  void project(std::span<const Complex> image, std::span<Complex> values);

  /// Replaces `Aperture::phase_correction`, without planning again. Empty for none.
  void set_phase_correction(std::span<const double> radians);
  /// Finds the phase correction that makes the image sharpest, sets it, and returns it.
  std::vector<double> autofocus(std::span<const Complex> values);

  /// The gradient of Re(sum conj(weights) image) by the antennas' positions: [pulses, 3], and with
  /// a separate receiver [pulses, 2, 3].
  std::vector<double> position_gradient(std::span<const Complex> values,
                                        std::span<const Complex> weights);

  [[nodiscard]] BackprojectionInfo info() const;
  /// How many pulses the last `form_image` or `add_pulses` took by the factorised method.
  [[nodiscard]] std::int64_t factorised_pulses() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft
