// One channel of a CPHD file, as backprojection's sum takes it. The standard calls a pulse a
// vector, and gives an echo from a point the phase SGN 2 pi f (its delay - that of the pulse's
// reference point), with delays from the transmitter by way of the point to the receiver.

#pragma once

#include <memory>
#include <span>

#include "fields/sar/cphd/metadata.hpp"
#include "io/formats.hpp"

namespace nufft::sar::cphd {

/// For `nufft info` and `nufft init`. Each channel is a dataset of its samples as they are stored.
extern const io::Format format;

/// What the per-vector parameters say of one pulse.
struct PulseRecord {
  Vector3 transmitter, receiver, reference_point;
  double time = 0;  ///< At which it reached the reference point.
  double first_hertz = 0, step_hertz = 0;
  double scale = 1;
  std::int32_t first_sample = 0, end_sample = 0;  ///< Those within its band.
  bool is_used = false;
};

class Collection {
 public:
  /// Reads the per-vector parameters, and no samples. With `applies_dwell` false, every pixel sums
  /// every pulse.
  Collection(const std::filesystem::path& file, const std::string& channel, bool applies_dwell);

  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  [[nodiscard]] const Channel& channel() const { return channel_; }
  [[nodiscard]] const std::vector<PulseRecord>& pulses() const { return *pulses_; }
  /// Drops the samples at either end that lie in no pulse's band.
  void trim_to_band();

  /// [pulses, frequencies], scaled, and 0 outside each pulse's band. They are read when needed.
  [[nodiscard]] io::ArrayPointer values() const;
  /// Those of the first pulse that is used.
  [[nodiscard]] std::vector<double> frequencies() const;
  /// [pulses, frequencies]; null where all pulses have the same.
  [[nodiscard]] io::ArrayPointer pulse_frequencies() const;

  /// Whether pixels differ in the pulses that they sum.
  [[nodiscard]] bool has_dwell() const { return has_dwell_; }
  [[nodiscard]] Dwell dwell_at(const Vector3& position) const;

  std::vector<std::string> notes, warnings;

 private:
  void read_pulses();
  void apply_dwell();

  Metadata metadata_;
  Channel channel_;
  std::shared_ptr<std::vector<PulseRecord>> pulses_;
  std::vector<double>
      times_;  ///< Never falling. A pulse that is not used has that of the one before.
  std::int64_t first_sample_ = 0, samples_ = 0;
  bool has_dwell_ = false;
};

}  // namespace nufft::sar::cphd
