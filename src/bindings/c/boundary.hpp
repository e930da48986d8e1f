// What every call of the C interface does at its boundary: it checks pointers and sizes, and turns
// exceptions into a status.

#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <variant>

#include "core/sizes.hpp"
#include "nufft/errors.hpp"
#include "nufft/nufft.h"
#include "nufft/points.hpp"

namespace nufft::c {

/// Within a handler: the status of the exception in flight, whose message becomes the thread's
/// `nufft_last_error`.
nufft_status record_exception() noexcept;

template <typename Work>
nufft_status guarded(Work work) noexcept {
  try {
    work();
    return NUFFT_OK;
  } catch (...) {
    return record_exception();
  }
}

template <typename T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(fmt::format("{} is a null pointer", name));
  return *pointer;
}

int within(int value, int least, int most, const char* name);
bool is_double(int precision);

template <typename T, typename Void>
std::span<T> array(Void* data, std::initializer_list<std::int64_t> shape, const char* name) {
  if (std::ranges::min(shape) < 0) {
    throw InputError(
        fmt::format("{} would have the negative size {}", name, fmt::join(shape, " x ")));
  }
  const auto size = static_cast<std::size_t>(checked_product(shape, name));
  return {size == 0 ? nullptr : &required(static_cast<T*>(data), name), size};
}

/// Empty for a null pointer.
template <typename T, typename Void>
std::span<T> optional_array(Void* data, std::initializer_list<std::int64_t> shape,
                            const char* name) {
  return data == nullptr ? std::span<T>() : array<T>(data, shape, name);
}

Points interleaved(const void* data, int precision, std::int64_t count, int dimensions,
                   std::int64_t sets);

/// One of the library's classes, in the precision that is chosen at run time.
template <template <typename> class Typed>
using EitherPrecision = std::variant<Typed<float>, Typed<double>>;

template <template <typename> class Typed, typename... Arguments>
EitherPrecision<Typed> make_in_precision(int precision, const Arguments&... arguments) {
  if (is_double(precision)) return Typed<double>(arguments...);
  return Typed<float>(arguments...);
}

/// Calls `work` on the library's object behind a handle.
template <typename Handle, typename Work>
nufft_status with_plan(Handle* plan, Work work) noexcept {
  return guarded([&] { std::visit(work, required(plan, "plan").typed); });
}

// A public struct opens with its size as the caller was compiled with it, and grows at its end
// only. So an older caller's struct is the start of ours.

/// Every size that the struct has had in a release. When you add members, specialise this and keep
/// the old size in the list.
template <typename Struct>
inline constexpr std::array known_sizes{sizeof(Struct)};
template <>
inline constexpr std::array known_sizes<nufft_options>{offsetof(nufft_options, expected_points),
                                                       sizeof(nufft_options)};

void require_known_size(std::int64_t size, std::span<const std::size_t> known, const char* name);

/// The caller's struct, with `defaults` for the members that it is too old to have.
template <typename Struct>
Struct read_struct(const Struct* given, Struct defaults, const char* name) {
  const std::int64_t size = required(given, name).size;
  require_known_size(size, known_sizes<Struct>, name);
  std::memcpy(&defaults, given, size);
  return defaults;
}

/// Fills as much as the caller's struct has.
template <typename Struct>
void write_struct(Struct contents, Struct* place, std::int64_t size, const char* name) {
  require_known_size(size, known_sizes<Struct>, name);
  contents.size = size;
  std::memcpy(&required(place, name), &contents, size);
}

}  // namespace nufft::c
