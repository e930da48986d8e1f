#pragma once

// How numbers are stored, and their conversion to the working types.

#include <optional>
#include <string>

#include "io/array.hpp"

namespace nufft::io {

enum class NumberKind { signed_integer, unsigned_integer, floating };

/// Integers of 1 to 8 bytes or IEEE numbers of 2 to 8; alone, or in pairs without padding.
struct Encoding {
  NumberKind kind = NumberKind::floating;
  int part_bytes = 4;
  bool big_endian = false;
  bool is_complex = false;

  static Encoding of(Element element);

  [[nodiscard]] std::int64_t bytes() const { return part_bytes * (is_complex ? 2 : 1); }
  [[nodiscard]] bool is_supported() const;
  [[nodiscard]] bool fits_single() const {
    return part_bytes <= (kind == NumberKind::floating ? 4 : 2);
  }
  /// Such as "complex int16, big-endian".
  [[nodiscard]] std::string name() const;

  bool operator==(const Encoding&) const = default;
};

/// An array whose format has only to deliver the bytes as they are stored.
class EncodedArray : public Array {
 public:
  /// Sets the info's `is_complex` and `fits_single` from the encoding.
  EncodedArray(ArrayInfo info, const Encoding& encoding);

 protected:
  [[nodiscard]] std::int64_t stored_bytes() const { return encoding_.bytes(); }

 private:
  virtual void read_stored(const Block& block, std::byte* out) const = 0;
  void read_block(const Block& block, Element element, std::byte* out) const final;

  Encoding encoding_;
};

}  // namespace nufft::io
