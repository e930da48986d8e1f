#pragma once

#include <atomic>
#include <string>

#include "nufft/errors.hpp"

namespace nufft::run {

/// Thrown when a job stops because it was asked to.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// Set from outside, by a signal handler for one, to make a job stop soon.
using StopFlag = std::atomic<bool>;
void throw_if_stopped(const StopFlag& stop);

/// An exception as plain data, which can be listed, or sent to another rank.
struct Failure {
  enum class Kind { input, resource, interrupted, internal };
  Kind kind = Kind::internal;
  std::string message;

  /// Within a catch block.
  static Failure current();
  [[noreturn]] void raise() const;
  void members(auto& visit) { visit(kind, message); }
};

}  // namespace nufft::run
