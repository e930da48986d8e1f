#include "fields/mri/sharing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/mri/ismrmrd/details.hpp"

namespace nufft::mri {

Sharing::Sharing(Shape batch, std::vector<bool> differs)
    : batch_(std::move(batch)), differs_(std::move(differs)) {
  differs_.resize(batch_.size(), false);
}

Sharing Sharing::by_place(const Shape& batch, const io::Inputs& inputs, bool has_frames) {
  if (const ScanDetails* details = ScanDetails::of(inputs.details))
    return {batch, details->is_spatial_axis};
  std::vector<bool> differs(batch.size(), true);
  if (has_frames && !differs.empty()) differs.front() = false;
  return {batch, differs};
}

Sharing Sharing::matching(const Shape& sets, const Shape& batch, const io::Inputs& inputs,
                          bool has_frames, const std::string& name) {
  if (Sharing places = by_place(batch, inputs, has_frames); places.shape() == sets) return places;
  std::vector<bool> differs;
  auto next = sets.begin();
  for (const std::int64_t length : batch) {
    differs.push_back(next != sets.end() && *next == length);
    if (differs.back()) ++next;
  }
  if (next == sets.end()) return {batch, differs};
  throw InputError(
      fmt::format("{} has the leading axes {}, which are not among the batch axes {} of {}", name,
                  format_shape(sets), format_shape(batch), inputs.values->name()));
}

Shape Sharing::shape() const {
  Shape lengths;
  for (std::size_t axis = 0; axis < batch_.size(); ++axis) {
    if (differs_[axis] && batch_[axis] != 1) lengths.push_back(batch_[axis]);
  }
  return lengths;
}

std::int64_t Sharing::set_of(std::int64_t item) const {
  std::int64_t set = 0;
  std::int64_t pitch = 1;
  for (auto axis = std::ssize(batch_) - 1; axis >= 0; item /= batch_[axis--]) {
    if (!differs_[axis]) continue;
    set += item % batch_[axis] * pitch;
    pitch *= batch_[axis];
  }
  return set;
}

Indices Sharing::items_of(std::int64_t set) const {
  Indices items = all_indices(checked_product(batch_, "the batch"));
  std::erase_if(items, [&](std::int64_t item) { return set_of(item) != set; });
  return items;
}

Sharing::Use Sharing::use_of(const run::Range& items) const {
  Use use;
  for (std::int64_t item = items.first; item < items.end(); ++item) {
    const std::int64_t set = set_of(item);
    use.places.push_back(std::ranges::find(use.sets, set) - use.sets.begin());
    if (use.places.back() == std::ssize(use.sets)) use.sets.push_back(set);
  }
  if (use.sets.size() == 1) use.places.clear();
  return use;
}

}  // namespace nufft::mri
