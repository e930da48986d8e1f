#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fields/sar/library/kernels.hpp"
#include "nufft/backproject.hpp"

namespace nufft::sar {

/// `is_valid_length`, for messages.
inline constexpr std::string_view what_is_valid = "it must be finite, and at most 1e12";

/// Some pixels of a scene: whole rows of a grid, or a part of a list. The arrays in `scene` hold
/// just these, and its axes are those of the whole grid.
struct ScenePart {
  Scene scene{};
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t list_columns = 1;   ///< Where a list is the rows of a picture: their length.
  std::span<const Dwell> dwell{};  ///< For each pixel; empty where all sum every pulse.

  [[nodiscard]] std::int64_t columns() const {
    return scene.pixels.empty() ? scene.x.count : list_columns;
  }
  /// Of pixel `first + index`; its `x` is NaN if it is not valid.
  [[nodiscard]] ExactPoint point(std::int64_t index) const;
};

/// What messages call the arrays, and how they tell the user to skip what is not valid.
struct ArrayNames {
  std::string pixels = "pixels", heights = "heights";
  std::string positions = "positions", receiver_positions = "receiver_positions";
  std::string reference_range = "reference_range", range_correction = "range_correction";
  std::string phase_correction = "phase_correction";
  std::string skip = "skip_invalid";
};

struct Fault {
  std::string ArrayNames::* array;
  double value;
};

/// Some consecutive pulses of an aperture, whose arrays hold just these.
struct AperturePart {
  Aperture aperture{};
  std::int64_t first = 0;
  std::int64_t total = 0;  ///< Pulses in the whole aperture.

  [[nodiscard]] std::int64_t count() const { return std::ssize(aperture.positions) / 3; }
  [[nodiscard]] Track track(std::int64_t index) const;
  /// The first number of a pulse that is not valid.
  [[nodiscard]] std::optional<Fault> find_fault(std::int64_t index) const;
};

/// Throw an InputError for arrays whose lengths disagree, or for axes that cannot be used.
ScenePart whole_scene(const Scene& scene);
AperturePart whole_aperture(const Aperture& aperture);
void validate_grid(const Scene& scene);

/// The pulses as kernels take them. Those that are not valid get amplitude 0.
std::vector<Pulse> make_pulses(const AperturePart& part, const Vector3& centre,
                               const BackprojectionOptions& options);

}  // namespace nufft::sar
