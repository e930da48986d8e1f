#pragma once

// The runtime can only leave a GPU by choosing another, and choosing one opens a context on it,
// which takes hundreds of megabytes and fails where another process holds the card. The driver can
// enter and leave a GPU without touching any other. It is loaded at run time, so that programs
// start without it.

#include <map>
#include <mutex>

namespace nufft::cuda {

/// Whether this process has opened a context on the GPU.
bool has_context(int number);

/// Makes the GPU current for this thread until `leave_context`. False if the driver refuses.
bool enter_context(int number);
void leave_context() noexcept;

/// Names the current GPU's context. It differs between GPUs, and after a reset of one, so it tells
/// whether memory or a plan that was kept is still there.
using ContextName = unsigned long long;
ContextName current_context();

/// What the process keeps of one kind for each context. Hold `mutex` while you use it.
template <typename Kept>
struct ByContext {
  /// Never destroyed, since a caller's static plan may end after it would be.
  static ByContext& all() {
    static auto* const instance = new ByContext;
    return *instance;
  }

  std::mutex mutex;
  std::map<ContextName, Kept> kept;
};

}  // namespace nufft::cuda
