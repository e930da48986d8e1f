#pragma once

#include <stdexcept>

#include "nufft/macros.hpp"

namespace nufft {

/// The base of every exception that the library throws.
class NUFFT_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option, array or file that cannot be used as given.
class NUFFT_EXPORT InputError : public Error {
 public:
  using Error::Error;
};

/// Too little memory or disk.
class NUFFT_EXPORT ResourceError : public Error {
 public:
  using Error::Error;
};

/// The GPU that was asked for is absent, or has failed.
class NUFFT_EXPORT DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace nufft
