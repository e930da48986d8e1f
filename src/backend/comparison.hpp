#pragma once

#include <cstdint>
#include <memory>

namespace nufft::cuda {

/// Compares two arrays on a GPU. The caller can queue more work before it asks for the answer, and
/// does not wait for that work.
class Comparison {
 public:
  virtual ~Comparison() = default;

  /// Both have this many words of four bytes.
  virtual void start(const void* left, const void* right, std::int64_t words, void* stream) = 0;
  /// Waits for the latest comparison.
  [[nodiscard]] virtual bool are_equal() = 0;
};

/// For a GPU that is in use, by its number.
std::unique_ptr<Comparison> make_comparison(int gpu);

}  // namespace nufft::cuda
