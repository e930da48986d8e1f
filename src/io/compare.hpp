#pragma once

#include <string_view>

#include "io/array.hpp"

namespace nufft::io {

/// For an input that joined files share and do not join: throws an InputError, naming `key`, unless
/// the two hold the same numbers. NaN equals NaN. Does nothing where `first` is null.
void require_shared(const ArrayPointer& first, const ArrayPointer& other, std::string_view key);

}  // namespace nufft::io
