#pragma once

#include <cstddef>

namespace nufft::cpu {

/// The heart of a counting sort: calls `use(item, counters[key(item)]++)` for each item in order.
///
/// A group's keys are all read before any counter is written, and its counters before any `use`.
/// Where a processor will not let loads pass stores of unknown address, as in many virtual
/// machines, each item would otherwise wait for the one before.
template <typename Counter, typename Key, typename Use>
inline void take_places(std::ptrdiff_t items, Counter* counters, const Key key, const Use use) {
  constexpr int group = 6;
  std::ptrdiff_t item = 0;
  for (; item + group <= items; item += group) {
    std::ptrdiff_t places[group];
#pragma GCC unroll 8
    for (int member = 0; member < group; ++member) {
      places[member] = key(item + member);
      asm volatile("" : "+r"(places[member]));
    }
#pragma GCC unroll 8
    for (std::ptrdiff_t& place : places) place = counters[place]++;
#pragma GCC unroll 8
    for (int member = 0; member < group; ++member) use(item + member, places[member]);
  }
  for (; item < items; ++item) use(item, counters[key(item)]++);
}

}  // namespace nufft::cpu
