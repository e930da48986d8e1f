// Visibilities as plain datasets: coordinates, frequencies, values and weights.

#include <fmt/format.h>

#include <algorithm>

#include "fields/radio/observation.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::radio {
namespace {

[[noreturn]] void refuse_shape(const io::Array& array, std::string_view key,
                               std::string_view wanted) {
  throw InputError(fmt::format("{} has the shape {}, but {} must be {}", array.name(),
                               format_shape(array.shape()), key, wanted));
}

class ArrayObservation final : public Observation {
 public:
  explicit ArrayObservation(const ObservationArrays& arrays) : uvw_(arrays.uvw) {
    if (uvw_->rank() != 2 || uvw_->shape()[1] != 3) refuse_shape(*uvw_, "input.uvw", "[rows, 3]");
    if (io::squeezed(arrays.frequencies)->rank() > 1 || arrays.frequencies->size() == 0)
      refuse_shape(*arrays.frequencies, "input.frequencies", "[channels]");
    info_.name = (arrays.values ? arrays.values : uvw_)->name();
    info_.rows = uvw_->shape()[0];
    info_.windows = {arrays.frequencies->read_all<double>()};
    values_ = per_sample(arrays.values, "input.values");
    weights_ = per_sample(arrays.weights, "input.weights");
    info_.fits_single = !values_ || values_->fits_single();
    if (arrays.centre) info_.target = Target{.centre = *arrays.centre};
    for (const io::ArrayPointer& array : {uvw_, arrays.frequencies, values_, weights_}) {
      if (!array) continue;
      info_.files.insert(info_.files.end(), array->files().begin(), array->files().end());
      info_.notes.insert(info_.notes.end(), array->notes().begin(), array->notes().end());
    }
  }

 private:
  /// With one channel, that axis may be left out.
  [[nodiscard]] io::ArrayPointer per_sample(const io::ArrayPointer& array,
                                            std::string_view key) const {
    const Shape wanted{info_.rows, info_.channels()};
    if (!array || array->shape() == wanted) return array;
    if (wanted[1] == 1 && array->shape() == Shape{info_.rows})
      return io::rearranged(array, {{0}, {}});
    refuse_shape(*array, key, "[rows, channels], which is " + format_shape(wanted));
  }

  void read(RowBlock& block) const override {
    uvw_->read({block.rows.first, 0}, {block.rows.count, 3}, std::span(block.uvw));
    const Shape start{block.rows.first, block.channels.first};
    const Shape count{block.rows.count, block.channels.count};
    if (weights_) {
      weights_->read(start, count, std::span(block.weights));
    } else {
      std::ranges::fill(block.weights, 1);
    }
    if (!block.values.empty()) values_->read(start, count, std::span(block.values));
  }

  io::ArrayPointer uvw_, values_, weights_;
};

}  // namespace

std::unique_ptr<Observation> open_arrays(const ObservationArrays& arrays) {
  return std::make_unique<ArrayObservation>(arrays);
}

}  // namespace nufft::radio
