#pragma once

#include <string>
#include <vector>

#include "io/inputs.hpp"
#include "run/task.hpp"

namespace nufft::mri {

/// Which of several sets, of coil maps or of field maps, each item of a batch uses. The sets differ
/// along some of the batch axes, and are shared along the others.
class Sharing {
 public:
  Sharing() = default;
  Sharing(Shape batch, std::vector<bool> differs);

  /// One set for each place: each slice of records, or else each item but for the `frames`, which
  /// are the first axis.
  static Sharing by_place(const Shape& batch, const io::Inputs& inputs, bool has_frames);
  /// For an array with these leading axes. Throws an InputError that calls it `name`.
  static Sharing matching(const Shape& sets, const Shape& batch, const io::Inputs& inputs,
                          bool has_frames, const std::string& name);

  /// The lengths of the axes along which they differ.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::int64_t count() const { return checked_product(shape(), "the sets"); }
  [[nodiscard]] std::int64_t set_of(std::int64_t item) const;
  [[nodiscard]] Indices items_of(std::int64_t set) const;

  struct Use {
    Indices sets;    ///< Each once.
    Indices places;  ///< For each item, that of its set among those. Empty where there is one set.
    bool operator==(const Use&) const = default;
  };
  [[nodiscard]] Use use_of(const run::Range& items) const;

 private:
  Shape batch_;
  std::vector<bool> differs_;
};

}  // namespace nufft::mri
