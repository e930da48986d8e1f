#pragma once

#include <cstddef>

#include "cuda/contexts.hpp"

namespace nufft::cuda {

/// A few bytes of pinned host memory, in which a kernel or a copy can leave an answer. Pinning
/// takes longer than a small transform, so the process keeps this memory for other notes.
class HostNote {
 public:
  static constexpr std::size_t bytes = 64;

  explicit HostNote(int gpu);
  HostNote(const HostNote&) = delete;
  HostNote& operator=(const HostNote&) = delete;
  /// The GPU must have finished with it.
  ~HostNote();

  template <typename Answer>
  [[nodiscard]] Answer* as() const {
    static_assert(sizeof(Answer) <= bytes);
    return static_cast<Answer*>(memory_);
  }

 private:
  ContextName context_;
  void* memory_;
};

}  // namespace nufft::cuda
