// What every source of visibilities gives, whatever its format: rows of one baseline and time, each
// with the channels of one spectral window, in one polarisation.

#pragma once

#include <complex>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "run/task.hpp"

namespace nufft::radio {

using run::Range;

/// A phase centre, with the frame in FITS's words.
struct SkyPosition {
  double right_ascension = 0;  ///< In degrees.
  double declination = 0;
  std::string frame = "ICRS";
  double equinox = 2000;
};

/// One pointing of a file. Its number and name are the file's own.
struct Target {
  std::int64_t number = 0;
  std::string name{};
  SkyPosition centre{};
  std::string obstacle{};  ///< Why it cannot be imaged, if so.
};

struct ObservationRequest {
  std::string stokes = "I";
  std::optional<std::string> field{};   ///< A target's name or number.
  std::optional<std::string> column{};  ///< Of a Measurement Set.
  /// For `nufft init`: the first field is taken, even if it cannot be imaged.
  bool is_a_look = false;
};

struct ObservationInfo {
  std::string name{};  ///< For messages.
  std::int64_t rows = 0;
  std::vector<std::vector<double>>
      windows{};  ///< The frequencies of each one's channels, in hertz.
  std::optional<Target> target{};
  std::vector<Target> all_targets{};
  std::string telescope{};
  bool fits_single = true;
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> notes{};

  /// Of the widest window.
  [[nodiscard]] std::int64_t channels() const;
  /// [windows, channels]. A narrower window repeats its last.
  [[nodiscard]] std::vector<double> frequencies() const;
};

/// Some channels of some rows. A reader is handed it with zeros in every array.
struct RowBlock {
  static constexpr std::int32_t other_field = -1;

  Range rows, channels;
  std::vector<double> uvw;                   ///< [rows, 3], in metres.
  std::vector<std::int32_t> windows;         ///< [rows]
  std::vector<double> weights;               ///< [rows, channels]; 0 for a sample that is left out.
  std::vector<std::complex<double>> values;  ///< The same, or empty where they are not wanted.
};

/// Several threads may read at once.
class Observation {
 public:
  virtual ~Observation() = default;
  [[nodiscard]] const ObservationInfo& info() const { return info_; }

  /// Reads a slab at a time, and hands each to `use`. Every number in it is finite: a sample that
  /// is left out has the value 0, and any other that is not finite draws an InputError.
  void for_each_block(Range rows, Range channels, bool with_values,
                      const std::function<void(const RowBlock&)>& use) const;

 protected:
  virtual void read(RowBlock& block) const = 0;
  /// Sets `target` and `all_targets`, or throws an InputError that lists the targets.
  void choose_target(std::vector<Target> targets, const ObservationRequest& request);

  ObservationInfo info_;

 private:
  void screen(RowBlock& block) const;
};

/// Such as `0 "M87" at 187.7059, +12.3911`.
std::string describe(const Target& target);

/// Whether the file is UVFITS, UVH5 or a Measurement Set.
bool is_telescope_file(const std::filesystem::path& file);
std::unique_ptr<Observation> open_telescope_file(const std::filesystem::path& file,
                                                 const ObservationRequest& request);

/// Datasets in any general format.
struct ObservationArrays {
  io::ArrayPointer uvw{};
  io::ArrayPointer frequencies{};
  io::ArrayPointer values{};  ///< Null for predicting.
  io::ArrayPointer weights{};
  std::optional<SkyPosition> centre{};
};
std::unique_ptr<Observation> open_arrays(const ObservationArrays& arrays);

}  // namespace nufft::radio
