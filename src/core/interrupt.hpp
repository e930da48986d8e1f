// Lets a caller stop a long call, as Python does on Ctrl-C.

#pragma once

#include <functional>
#include <utility>

namespace nufft {

/// While it lives, the library's long loops on this thread call `poll` between their steps. To stop
/// the work, `poll` throws. Plans stay usable, and the output of the stopped call is undefined.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll)
      : poll_(std::move(poll)), outer_(std::exchange(innermost_, this)) {}
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { innermost_ = outer_; }

 private:
  friend void poll_interrupt();

  static inline thread_local const InterruptScope* innermost_ = nullptr;
  std::function<void()> poll_;
  const InterruptScope* outer_;
};

/// For a long loop to call between its steps, outside any parallel region.
inline void poll_interrupt() {
  if (InterruptScope::innermost_ != nullptr) InterruptScope::innermost_->poll_();
}

}  // namespace nufft
