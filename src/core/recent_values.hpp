// Small caches for what planning computes, so that a plan like an earlier one costs next to
// nothing. Only pure functions are cached: a result never depends on what a cache holds.

#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace nufft {

/// Drops the contents of every `RecentValues`. Plans that use a value keep it.
void forget_recent_values();

class RecentValuesBase {
 public:
  RecentValuesBase(const RecentValuesBase&) = delete;
  RecentValuesBase& operator=(const RecentValuesBase&) = delete;

 protected:
  RecentValuesBase() = default;
  virtual ~RecentValuesBase() = default;

  void enlist();
  /// One lock guards all caches. It is never held while a value is made or destroyed.
  static std::unique_lock<std::mutex> lock();

 private:
  friend void forget_recent_values();
  /// Empties the cache, and hands over what it held.
  virtual std::shared_ptr<void> release() = 0;

  RecentValuesBase* next_ = nullptr;
};

/// The values that were most recently asked for, by key. Any thread may use it.
template <typename Key, typename Value>
class RecentValues final : RecentValuesBase {
 public:
  using Pointer = std::shared_ptr<const Value>;

  /// A cache is never destroyed, so threads may still plan while the process ends.
  static RecentValues& create(std::size_t most_values, std::int64_t most_bytes = 0) {
    auto* cache = new RecentValues(most_values, most_bytes);
    cache->enlist();
    return *cache;
  }

  /// The value for `key`, from `make()` where it is not held. `bytes` counts against the limit.
  template <typename Make>
  Pointer get(const Key& key, const Make& make, std::int64_t bytes = 0) {
    if (Pointer held = find(key)) return held;
    Pointer made = std::make_shared<const Value>(make());
    if (bytes <= most_bytes_) insert({key, made, bytes});
    return made;
  }

 private:
  RecentValues(std::size_t most_values, std::int64_t most_bytes)
      : most_values_(most_values), most_bytes_(most_bytes) {}

  struct Entry {
    Key key;
    Pointer value;
    std::int64_t bytes;
  };

  Pointer find(const Key& key) {
    const auto held = lock();
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().value;
  }

  void insert(Entry entry) {
    std::vector<Entry> dropped;
    const auto held = lock();
    entries_.insert(entries_.begin(), std::move(entry));
    bytes_ += entries_.front().bytes;
    while (entries_.size() > most_values_ || bytes_ > most_bytes_) {
      dropped.push_back(std::move(entries_.back()));
      entries_.pop_back();
      bytes_ -= dropped.back().bytes;
    }
  }

  std::shared_ptr<void> release() override {
    auto all = std::make_shared<std::vector<Entry>>();
    all->swap(entries_);
    bytes_ = 0;
    return all;
  }

  std::size_t most_values_;
  std::int64_t most_bytes_;
  std::int64_t bytes_ = 0;
  std::vector<Entry> entries_;  ///< The most recently used first.
};

}  // namespace nufft
