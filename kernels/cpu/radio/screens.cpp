// A stretch of the screen is worked out once, and then serves four stretches of the image: above
// and below the centre, and to its right and, reversed, to its left.

#include "cpu/radio/screens.hpp"

#include <algorithm>
#include <type_traits>

#include "core/vector_clones.hpp"
#include "cpu/parallel.hpp"

namespace nufft::cpu {
namespace {

template <typename Real>
struct Stretch {
  static constexpr int capacity = 512;
  Real real[capacity];
  Real imaginary[capacity];
};

/// Adds to the pixels, or fills the modes if the pixels are const.
template <typename Real, typename Pixel>
[[gnu::always_inline]] inline void apply_stretch(const Stretch<Real>& screen, int count,
                                                 std::complex<Real>* modes,
                                                 radio::Pixels<Pixel> image) {
  auto* __restrict parts = reinterpret_cast<Real*>(modes);
  Pixel* __restrict pixels = image.first;
  const auto& [real, imaginary] = screen;
  for (std::int64_t at = 0; at < count; ++at) {
    Pixel& pixel = pixels[at * image.stride];
    if constexpr (std::is_const_v<Pixel>) {
      parts[2 * at] = real[at] * pixel;
      parts[2 * at + 1] = imaginary[at] * pixel;
    } else {
      pixel += parts[2 * at] * real[at] + parts[2 * at + 1] * imaginary[at];
    }
  }
}

/// The rows that lie `up` from the centre.
template <typename Real, typename Pixel>
NUFFT_VECTOR_CLONES void apply_rows(const radio::Screen<Real> screen,
                                    const radio::PlaneModes<Real> modes,
                                    const radio::Pixels<Pixel> image, std::int64_t up) {
  const radio::SkyGrid& sky = screen.quadrant.sky;
  const auto columns = static_cast<int>(screen.quadrant.columns());
  Stretch<Real> right, left;
  for (int first = 0; first < columns; first += right.capacity) {
    const int count = std::min(columns - first, right.capacity);
    for (int at = 0; at < count; ++at) {
      const Number<Real> factor = std::is_const_v<Pixel>
                                      ? screen.corrected_at(up, first + at)
                                      : screen.at(static_cast<double>(up), first + at);
      right.real[at] = factor.real;
      right.imaginary[at] = factor.imaginary;
    }
    std::reverse_copy(right.real, right.real + count, left.real);
    std::reverse_copy(right.imaginary, right.imaginary + count, left.imaginary);
    for (int sign = 2 * up < sky.rows ? 1 : -1; sign >= (up > 0 ? -1 : 1); sign -= 2) {
      const std::int64_t centre = (sky.rows / 2 + sign * up) * sky.columns + sky.columns / 2;
      for (const bool is_left : {false, true}) {
        const int start = is_left ? 1 - first - count : first;
        const int end = std::min<int>(count, (is_left ? 0 : (sky.columns + 1) / 2) - start);
        if (end <= 0) continue;
        apply_stretch(is_left ? left : right, end, &modes.at(sign * up, start),
                      radio::Pixels<Pixel>{&image[centre + start], image.stride});
      }
    }
  }
}

template <typename Real, typename Pixel>
void apply_screen(const Device& device, const radio::Screen<Real>& screen,
                  const radio::PlaneModes<Real>& modes, radio::Pixels<Pixel> image) {
  const int threads = threads_for(device, 1e-9 * static_cast<double>(screen.quadrant.sky.pixels()));
  for_each_item(threads, screen.quadrant.rows(),
                [&](int, std::int64_t up) { apply_rows(screen, modes, image, up); });
}

}  // namespace

template <typename Real>
void add_plane(const Device& device, const radio::Screen<Real>& screen,
               const radio::PlaneModes<Real>& modes, radio::Pixels<Real> image) {
  apply_screen(device, screen, modes, image);
}

template <typename Real>
void fill_plane(const Device& device, const radio::Screen<Real>& screen,
                const radio::PlaneModes<Real>& modes, radio::Pixels<const Real> image) {
  apply_screen(device, screen, modes, image);
}

template void add_plane(const Device&, const radio::Screen<float>&, const radio::PlaneModes<float>&,
                        radio::Pixels<float>);
template void add_plane(const Device&, const radio::Screen<double>&,
                        const radio::PlaneModes<double>&, radio::Pixels<double>);
template void fill_plane(const Device&, const radio::Screen<float>&,
                         const radio::PlaneModes<float>&, radio::Pixels<const float>);
template void fill_plane(const Device&, const radio::Screen<double>&,
                         const radio::PlaneModes<double>&, radio::Pixels<const double>);

}  // namespace nufft::cpu
