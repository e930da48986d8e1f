#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "backend/buffer.hpp"

namespace nufft {

template <typename T>
bool overlap(std::span<const T> left, std::span<const T> right) {
  const std::less<const T*> precedes;
  return !left.empty() && !right.empty() && precedes(left.data(), right.data() + right.size()) &&
         precedes(right.data(), left.data() + left.size());
}

/// Lets a public entry point take an array in host or device memory.
template <typename T>
class Staging {
 public:
  explicit Staging(Device& device) : device_(&device), buffer_(device) {}

  /// The array itself where the device can use it and `result` lies elsewhere, or else a copy.
  const T* input(std::span<const T> array, std::span<const T> result = {}) {
    if (serves_in_place(array) && !overlap(array, result)) return array.data();
    buffer_.upload(array);
    return buffer_.data();
  }

  /// Where the device should write `array`. Call `deliver` once that work is queued.
  T* output(std::span<T> array) {
    pending_ = {};
    if (serves_in_place(array)) return array.data();
    buffer_.resize(static_cast<std::int64_t>(array.size()));
    pending_ = array;
    return buffer_.data();
  }

  void deliver() {
    if (pending_.empty()) return;
    device_->copy(pending_.data(), buffer_.data(), buffer_.bytes());
    device_->wait();
  }

  [[nodiscard]] std::int64_t bytes() const { return buffer_.bytes(); }

  /// A GPU moves a complex number whole, and faults where it is aligned only to its parts.
  [[nodiscard]] bool serves_in_place(std::span<const T> array) const {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data()) % sizeof(T) == 0;
    return array.empty() ||
           ((is_aligned || !device_->is_gpu()) && device_->can_address(array.data()));
  }

 private:
  Device* device_;
  Buffer<T> buffer_;
  std::span<T> pending_;
};

}  // namespace nufft
