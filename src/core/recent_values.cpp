#include "core/recent_values.hpp"

#include <pthread.h>

namespace nufft {
namespace {

std::mutex caches_mutex;
RecentValuesBase* first_cache = nullptr;

/// A child that was forked while another thread held the lock could never take it.
[[maybe_unused]] const int forks_between_uses = pthread_atfork(
    [] { caches_mutex.lock(); }, [] { caches_mutex.unlock(); }, [] { caches_mutex.unlock(); });

}  // namespace

std::unique_lock<std::mutex> RecentValuesBase::lock() { return std::unique_lock(caches_mutex); }

void RecentValuesBase::enlist() {
  const auto held = lock();
  next_ = first_cache;
  first_cache = this;
}

void forget_recent_values() {
  std::vector<std::shared_ptr<void>> dropped;
  const auto held = RecentValuesBase::lock();
  for (RecentValuesBase* cache = first_cache; cache != nullptr; cache = cache->next_) {
    dropped.push_back(cache->release());
  }
}

}  // namespace nufft
