#pragma once

// Arrays that lie in one piece, in C order.

#include "io/encoding.hpp"

namespace nufft::io {

/// From byte `offset` of `file` on. It keeps no descriptor, so that thousands may be open, and
/// refuses to read once the file has changed.
ArrayPointer array_in_file(const std::filesystem::path& file, std::int64_t offset, ArrayInfo info,
                           const Encoding& encoding);

ArrayPointer array_in_memory(std::shared_ptr<const void> bytes, ArrayInfo info,
                             const Encoding& encoding);

}  // namespace nufft::io
