#include "run/scheduling/device_worker.hpp"

#include <algorithm>

namespace nufft::run {

std::span<std::byte> MirroredBuffer::host() {
  if (!host_) {
    void* memory = device_->allocate_staging(std::max<std::int64_t>(bytes_, 1));
    host_ = {static_cast<std::byte*>(memory), Release{device_}};
  }
  return {host_.get(), static_cast<std::size_t>(bytes_)};
}

std::byte* MirroredBuffer::on_device() {
  if (!device_->is_gpu()) return host().data();
  card_.resize(bytes_);
  return card_.data();
}

DeviceWorker::DeviceWorker(const Compute& compute)
    : device(open_device(compute, {.own_stream = true})) {
  if (!device->is_gpu()) return;
  upload = open_device(compute, {.own_stream = true});
  download = open_device(compute, {.own_stream = true});
}

void DeviceWorker::prepare_for(const Task& task, const Schedule& schedule) {
  const TaskInfo& info = task.info();
  const Extent& piece = schedule.piece;
  const std::int64_t value_bytes =
      piece.items * piece.terms * info.values_per_term * info.complex_bytes();
  const std::int64_t result_bytes = piece.items * piece.outputs * info.complex_bytes();
  const bool same_plan = schedule_ && schedule_->setting.piece == schedule.setting.piece &&
                         schedule_->setting.device_bytes == schedule.setting.device_bytes &&
                         item_multiple_ == (info.geometry_per_item ? info.multiple.items : 0);
  if (runner && !(same_plan && info.shares_operator &&
                  runner->piece_operator().is_double() == info.is_double))
    runner.reset();

  if (value_bytes != value_bytes_ || result_bytes != result_bytes_ ||
      std::ssize(buffers) != schedule.slots) {
    buffers.clear();
    Device& owner = upload ? *upload : *device;
    for (int slot = 0; slot < schedule.slots; ++slot) {
      buffers.push_back({MirroredBuffer(owner, value_bytes), MirroredBuffer(owner, result_bytes)});
    }
  }
  schedule_ = schedule;
  value_bytes_ = value_bytes;
  result_bytes_ = result_bytes;
  item_multiple_ = info.geometry_per_item ? info.multiple.items : 0;
}

}  // namespace nufft::run
