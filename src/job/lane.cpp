#include "job/lane.hpp"

#include <algorithm>

namespace nufft::job {

std::span<std::byte> Twin::host() {
  if (!host_) {
    void* memory = device_->allocate_staging(std::max<std::int64_t>(bytes_, 1));
    host_ = {static_cast<std::byte*>(memory), Release{device_}};
  }
  return {host_.get(), static_cast<std::size_t>(bytes_)};
}

std::byte* Twin::on_device() {
  if (!device_->is_gpu()) return host().data();
  card_.resize(bytes_);
  return card_.data();
}

Lane::Lane(const Compute& compute) : device(open_device(compute, {.own_stream = true})) {
  if (!device->is_gpu()) return;
  upload = open_device(compute, {.own_stream = true});
  download = open_device(compute, {.own_stream = true});
}

void Lane::prepare_for(const Task& task, const Schedule& schedule) {
  const Layout& layout = task.layout();
  const Extent& piece = schedule.piece;
  const std::int64_t value_bytes =
      piece.items * piece.terms * layout.values_per_term * layout.complex_bytes();
  const std::int64_t result_bytes = piece.items * piece.outputs * layout.complex_bytes();
  const bool same_plan = schedule_ && schedule_->setting.piece == schedule.setting.piece &&
                         schedule_->setting.device_bytes == schedule.setting.device_bytes &&
                         item_multiple_ == (layout.geometry_per_item ? layout.multiple.items : 0);
  if (worker && !(same_plan && task.can_reuse(*worker))) worker.reset();

  if (value_bytes != value_bytes_ || result_bytes != result_bytes_ ||
      std::ssize(buffers) != schedule.slots) {
    buffers.clear();
    Device& owner = upload ? *upload : *device;
    for (int slot = 0; slot < schedule.slots; ++slot) {
      buffers.push_back({Twin(owner, value_bytes), Twin(owner, result_bytes)});
    }
  }
  schedule_ = schedule;
  value_bytes_ = value_bytes;
  result_bytes_ = result_bytes;
  item_multiple_ = layout.geometry_per_item ? layout.multiple.items : 0;
}

}  // namespace nufft::job
