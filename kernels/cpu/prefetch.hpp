#pragma once

namespace nufft::cpu {

enum class Cache { second = 2, first = 3 };

/// The empty statement counts as an effect. Without one, g++ drops each call of a function that
/// does nothing but prefetch.
template <Cache Level>
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address, 0, static_cast<int>(Level));
  asm volatile("");
}

}  // namespace nufft::cpu
