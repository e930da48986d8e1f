// Soft thresholding of an undecimated Haar transform K: x = input - K^H clip(K input).
//
// One orthogonal wavelet leaves blocks in the image where its grid happens to lie, and shifting the
// grid at random between iterations keeps a solver from converging. This takes all shifts at once.
// The norm of K is at most 1, so the map is exactly the proximal map of a convex penalty, which
// tends to the l1 norm of K x as the threshold falls. Details are never stored: each is clipped
// and transformed back where it is found. Space and frames each get half of the map.

#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/vector_work.hpp"
#include "solve/wavelet_steps.hpp"

namespace nufft {
namespace {

constexpr int most_levels = 3;

template <typename Real>
class WaveletShrinkage final : public Shrinkage<Real> {
 public:
  using Complex = std::complex<Real>;

  WaveletShrinkage(Device& device, const ImageStack& stack, const PenaltyOptions& options)
      : device_(&device), work_(device), size_(stack.size()) {
    const int axes = stack.long_axes();
    if (options.strength > 0 && axes > 0)
      parts_.push_back({stack, max_dimensions - axes, axes, options.strength});
    if (options.frame_strength > 0 && options.frames > 1) {
      const ImageStack frames{1, {options.frames, stack.images / options.frames, stack.pixels()}};
      parts_.push_back({frames, 0, 1, options.frame_strength});
    }
    for (int copy = 0; copy < shrinkage_copies; ++copy) buffers_.emplace_back(device, size_);
  }

  void shrink(const Complex* input, const Real* steps, Complex* output, Real* costs) override {
    device_->zero(costs, size_ * sizeof(Real));
    if (parts_.empty()) device_->copy(output, input, size_ * sizeof(Complex));
    for (const Part& part : parts_) {
      const Complex* removed = part.axes == 1   ? find_removed<1>(part, input, steps, costs)
                               : part.axes == 2 ? find_removed<2>(part, input, steps, costs)
                                                : find_removed<3>(part, input, steps, costs);
      work_.apply(1, size_,
                  RemoveDetails<Real>{share(), &part == &parts_.front() ? input : output, removed,
                                      &part == &parts_.back() ? input : nullptr, output, costs});
    }
  }

 private:
  /// A transform along `axes` neighbouring axes.
  struct Part {
    ImageStack stack;
    int first_axis;
    int axes;
    double strength;

    [[nodiscard]] int levels() const {
      const auto first = stack.sizes.begin() + first_axis;
      const std::int64_t shortest = *std::min_element(first, first + axes);
      int count = 1;
      while (count < most_levels && std::int64_t{1} << count < shortest) ++count;
      return count;
    }
  };

  [[nodiscard]] Real share() const { return Real{1} / static_cast<Real>(parts_.size()); }

  /// K^H clip(K input), from the coarsest level to the finest.
  template <int Axes>
  const Complex* find_removed(const Part& part, const Complex* input, const Real* steps,
                              Real* costs) {
    const auto average = [&](int level, int direction, const Complex* from, Complex* to) {
      work_.apply(
          part.stack.lines(), part.stack.sizes[2],
          AverageBlocks<Real, Axes>{{part.stack, part.first_axis, level}, direction, from, to});
    };
    const int levels = part.levels();
    std::array<const Complex*, most_levels> means{input};
    for (int level = 1; level < levels; ++level) {
      average(level - 1, +1, means[level - 1], buffers_[level + 1].data());
      means[level] = buffers_[level + 1].data();
    }
    Complex* removed = buffers_[0].data();
    Complex* spare = buffers_[1].data();
    device_->zero(removed, size_ * sizeof(Complex));
    for (int level = levels - 1; level >= 0; --level) {
      if (level + 1 < levels) {
        average(level, -1, removed, spare);
        std::swap(removed, spare);
      }
      clip_level<Axes>(part, level, means[level], steps, removed, costs);
    }
    return removed;
  }

  template <int Axes>
  void clip_level(const Part& part, int level, const Complex* means, const Real* steps,
                  Complex* removed, Real* costs) {
    // The thresholds fall as white noise does, which is those of an orthogonal transform.
    const double strength = part.strength * std::exp2(-0.5 * Axes * level) / share();
    ClipDetails<Real, Axes> clip{{part.stack, part.first_axis, level},
                                 part.stack.sizes,
                                 0,
                                 static_cast<Real>(std::max(strength, 1e-12)),
                                 share(),
                                 steps,
                                 means,
                                 removed,
                                 costs};
    const std::int64_t distance = clip.level.distance();
    for (int axis = part.first_axis; axis < part.first_axis + Axes; ++axis)
      clip.starts[axis] = divide_up(clip.starts[axis], 2 * distance) * distance;
    for (; clip.colour < 1 << Axes; ++clip.colour)
      work_.apply(part.stack.images * clip.starts[0] * clip.starts[1], clip.starts[2], clip);
  }

  Device* device_;
  VectorWork work_;
  std::int64_t size_;
  std::vector<Part> parts_;
  std::vector<Buffer<Complex>> buffers_;  ///< Two for what is removed, and then each level's means.
};

}  // namespace

template <typename Real>
std::unique_ptr<Shrinkage<Real>> make_wavelet_shrinkage(Device& device, const ImageStack& stack,
                                                        const PenaltyOptions& options) {
  return std::make_unique<WaveletShrinkage<Real>>(device, stack, options);
}

template std::unique_ptr<Shrinkage<float>> make_wavelet_shrinkage(Device&, const ImageStack&,
                                                                  const PenaltyOptions&);
template std::unique_ptr<Shrinkage<double>> make_wavelet_shrinkage(Device&, const ImageStack&,
                                                                   const PenaltyOptions&);

}  // namespace nufft
