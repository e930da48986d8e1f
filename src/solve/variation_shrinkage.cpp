// The proximal map of total variation, by projected gradient steps on its dual problem. A solver's
// inputs change little from one iteration to the next, so each call goes on from the last one's
// dual, and a few steps are enough.

#include "backend/vector_work.hpp"
#include "solve/variation_steps.hpp"

namespace nufft {
namespace {

constexpr int dual_steps = 4;

template <typename Real>
class VariationShrinkage final : public Shrinkage<Real> {
 public:
  using Complex = std::complex<Real>;

  VariationShrinkage(Device& device, const ImageStack& stack, const PenaltyOptions& options)
      : device_(&device), work_(device), duals_(device) {
    const auto& sizes = stack.sizes;
    const std::int64_t frames = options.frame_strength > 0 ? options.frames : 1;
    state_ = {stack,
              stack.images / frames,
              {sizes[0], sizes[1], sizes[2], frames},
              {sizes[1] * sizes[2], sizes[2], 1, stack.size() / frames},
              {},
              static_cast<Real>(options.strength),
              static_cast<Real>(options.frame_strength),
              nullptr};
    const auto has_penalty = [&](int axis) {
      return state_.lengths[axis] > 1 && (axis == max_dimensions || options.strength > 0);
    };
    for (int axis = 0; axis < variation_axes; ++axis) axes_ += has_penalty(axis) ? 1 : 0;
    duals_.resize(axes_ * stack.size());
    for (int axis = 0, used = 0; axis < variation_axes; ++axis) {
      if (has_penalty(axis)) state_.duals[axis] = duals_.data() + used++ * stack.size();
    }
  }

  void restart() override {
    if (!duals_.empty()) device_->zero(duals_.data(), duals_.bytes());
  }

  void shrink(const Complex* input, const Real* steps, Complex* output, Real* costs) override {
    state_.steps = steps;
    const auto apply = [&](const auto& step) {
      work_.apply(state_.stack.lines(), state_.stack.sizes[2], step);
    };
    apply(SubtractDivergence<Real>{state_, input, output});
    for (int step = 0; step < dual_steps && axes_ > 0; ++step) {
      // The squared norm of D is under 4 for each axis, and rates up to twice its inverse converge.
      apply(AscendDual<Real>{state_, static_cast<Real>(0.4 / axes_), output});
      apply(SubtractDivergence<Real>{state_, input, output});
    }
    apply(MeasureVariation<Real>{state_, output, costs});
  }

 private:
  Device* device_;
  VectorWork work_;
  Buffer<Complex> duals_;
  VariationState<Real> state_{};
  int axes_ = 0;
};

}  // namespace

template <typename Real>
std::unique_ptr<Shrinkage<Real>> make_variation_shrinkage(Device& device, const ImageStack& stack,
                                                          const PenaltyOptions& options) {
  return std::make_unique<VariationShrinkage<Real>>(device, stack, options);
}

template std::unique_ptr<Shrinkage<float>> make_variation_shrinkage(Device&, const ImageStack&,
                                                                    const PenaltyOptions&);
template std::unique_ptr<Shrinkage<double>> make_variation_shrinkage(Device&, const ImageStack&,
                                                                     const PenaltyOptions&);

}  // namespace nufft
