#pragma once

#include <span>

#include "backend/buffer.hpp"

namespace nufft {

/// Lets a public entry point take an array in host or device memory.
template <typename T>
class Staging {
 public:
  explicit Staging(Device& device) : device_(&device), buffer_(device) {}

  /// The array itself where the device can address it, or else a copy.
  const T* input(std::span<const T> array) {
    if (array.empty() || device_->can_address(array.data())) return array.data();
    buffer_.upload(array);
    return buffer_.data();
  }

  /// Where the device should write `array`. Call `deliver` once that work is queued.
  T* output(std::span<T> array) {
    pending_ = {};
    if (array.empty() || device_->can_address(array.data())) return array.data();
    buffer_.resize(static_cast<std::int64_t>(array.size()));
    pending_ = array;
    return buffer_.data();
  }

  void deliver() {
    if (pending_.empty()) return;
    device_->copy(pending_.data(), buffer_.data(), buffer_.bytes());
    device_->wait();
  }

 private:
  Device* device_;
  Buffer<T> buffer_;
  std::span<T> pending_;
};

}  // namespace nufft
