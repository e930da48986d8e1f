#pragma once

#include <string>

#include "nufft/errors.hpp"

namespace nufft::job {

/// Thrown when a job stops because it was asked to.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// An exception as plain data, which can be listed, or sent to another rank.
struct Failure {
  enum class Kind { input, resource, interrupted, internal };
  Kind kind = Kind::internal;
  std::string message;

  /// Within a catch block.
  static Failure current();
  [[noreturn]] void raise() const;
};

}  // namespace nufft::job
