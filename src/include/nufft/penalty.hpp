#pragma once

#include <cstdint>

namespace nufft {

enum class Penalty {
  tikhonov,         ///< The squared norm, with the weight `SolverOptions::regularization`.
  wavelet,          ///< The l1 norm of an undecimated Haar transform.
  total_variation,  ///< The l1 norm of the gradient's length.
};

/// The wavelet and total variation need more iterations than conjugate gradients.
inline constexpr int usual_proximal_iterations = 60;

/// What an inverse adds to its squared residual. The strengths are relative to the largest
/// magnitude of A^H W values, so they depend on the scale of neither the values nor the operator.
struct PenaltyOptions {
  Penalty penalty = Penalty::tikhonov;
  double strength = 2e-3;     ///< Within each image.
  double frame_strength = 0;  ///< Across frames. Above 0, all the images are one problem.
  /// The images are [frames, others...]. With 0, each image is a frame.
  std::int64_t frames = 0;

  [[nodiscard]] bool couples_frames() const {
    return penalty != Penalty::tikhonov && frame_strength > 0;
  }
};

}  // namespace nufft
