#pragma once

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/sizes.hpp"

namespace nufft::io {

/// The type in which numbers are handed over: float or double, real or complex.
struct Element {
  bool is_double = false;
  bool is_complex = false;

  template <typename T>
  static constexpr Element of() {
    if constexpr (std::is_floating_point_v<T>) {
      return {.is_double = std::is_same_v<T, double>, .is_complex = false};
    } else {
      return {.is_double = std::is_same_v<T, std::complex<double>>, .is_complex = true};
    }
  }
  [[nodiscard]] constexpr std::int64_t bytes() const {
    return std::int64_t{is_double ? 8 : 4} * (is_complex ? 2 : 1);
  }
};

/// `count` elements on each axis, from `start` on.
struct Block {
  Shape start;
  Shape count;

  [[nodiscard]] std::int64_t size() const { return checked_product(count, "a block"); }
};

struct ArrayInfo {
  std::string name{};
  Shape shape{};
  Shape chunk{};
  bool is_complex = false;
  bool fits_single = false;
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> notes{};
  double exact_up_to = HUGE_VAL;  ///< Larger numbers may be rounded when read as doubles.
};

/// Numbers in a file, in C order, read a block at a time and converted on the way. Any number of
/// threads may read at once. Beyond `out`, a read holds a few times `slab_bytes`, or a few chunks.
class Array {
 public:
  explicit Array(ArrayInfo info);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  virtual ~Array() = default;

  [[nodiscard]] const ArrayInfo& info() const { return info_; }
  /// Such as "scan.h5:/data", for messages.
  [[nodiscard]] const std::string& name() const { return info_.name; }
  [[nodiscard]] const Shape& shape() const { return info_.shape; }
  [[nodiscard]] int rank() const { return static_cast<int>(info_.shape.size()); }
  [[nodiscard]] std::int64_t size() const { return checked_product(shape(), name()); }
  [[nodiscard]] bool is_complex() const { return info_.is_complex; }
  /// Whether the stored numbers are no wider than single precision.
  [[nodiscard]] bool fits_single() const { return info_.fits_single; }
  /// Reads that start and end on multiples of this unpack no compressed chunk twice. All ones
  /// where reads may start anywhere.
  [[nodiscard]] const Shape& chunk() const { return info_.chunk; }
  /// Every file that holds a part of the numbers, behind links and virtual datasets too.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return info_.files; }
  /// What the user should be told about the numbers, a sentence each.
  [[nodiscard]] const std::vector<std::string>& notes() const { return info_.notes; }

  /// Reads into float, double or their complex types. A real array reads as complex too; reading
  /// a complex one as real throws an InputError.
  template <typename T>
  void read(const Shape& start, const Shape& count, std::span<T> out) const {
    read({start, count}, Element::of<T>(), std::as_writable_bytes(out));
  }
  void read(const Block& block, Element element, std::span<std::byte> out) const;

  template <typename T>
  [[nodiscard]] std::vector<T> read_all() const {
    std::vector<T> numbers(size());
    read(Shape(shape().size(), 0), shape(), std::span(numbers));
    return numbers;
  }

 private:
  /// The block lies inside and is not empty, and `element` is complex exactly when the array is.
  virtual void read_block(const Block& block, Element element, std::byte* out) const = 0;

  ArrayInfo info_;
};

using ArrayPointer = std::shared_ptr<const Array>;

/// What a read converts or rearranges at a time.
inline constexpr std::int64_t slab_bytes = std::int64_t{2} << 20;

}  // namespace nufft::io
