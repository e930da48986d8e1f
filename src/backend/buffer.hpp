#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "backend/device.hpp"
#include "core/sizes.hpp"

namespace nufft {

/// Owns an uninitialised array in a device's memory. The device must outlive it.
template <typename T>
class Buffer {
 public:
  explicit Buffer(Device& device, std::int64_t size = 0) : device_(&device) { resize(size); }
  Buffer(Device& device, std::span<const T> contents) : device_(&device) { upload(contents); }
  Buffer(Buffer&& other) noexcept : device_(other.device_) { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { clear(); }

  /// Allocates only to grow, and then loses the contents.
  void resize(std::int64_t size) {
    if (size > capacity_) {
      clear();
      const std::int64_t bytes = checked_product({size, element_bytes}, "an array");
      data_ = static_cast<T*>(device_->allocate(bytes));
      capacity_ = size;
      device_->account(bytes);
    }
    size_ = size;
  }

  /// Call before filling the buffer anew, so that a CUDA graph keeps the contents that it knows.
  void leave_to_graphs() noexcept {
    if (device_->is_in_graph(data_)) clear();
  }

  void clear() noexcept {
    if (data_ != nullptr) device_->release(data_);
    device_->account(-capacity_ * element_bytes);
    data_ = nullptr;
    size_ = capacity_ = 0;
  }

  /// From host or device memory, which is free again on return.
  void upload(std::span<const T> contents) {
    resize(static_cast<std::int64_t>(contents.size()));
    device_->copy(data_, contents.data(), bytes());
    device_->wait();
  }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> contents(size_);
    device_->copy(contents.data(), data_, bytes());
    device_->wait();
    return contents;
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int64_t bytes() const { return size_ * element_bytes; }
  [[nodiscard]] std::span<T> span() const { return {data_, static_cast<std::size_t>(size_)}; }

 private:
  static constexpr std::int64_t element_bytes = sizeof(T);

  void swap(Buffer& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  Device* device_;
  T* data_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace nufft
