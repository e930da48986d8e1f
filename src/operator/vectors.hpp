#pragma once

#include <complex>
#include <stdexcept>
#include <type_traits>

namespace nufft {

/// Points to complex numbers of either precision, so that code which only passes them on need not
/// be a template.
template <typename Void>
class BasicVectors {
  template <typename Real>
  using Complex =
      std::conditional_t<std::is_const_v<Void>, const std::complex<Real>, std::complex<Real>>;

 public:
  BasicVectors(Void* numbers, bool is_double) : numbers_(numbers), is_double_(is_double) {}
  BasicVectors(Complex<float>* numbers) : BasicVectors(numbers, false) {}
  BasicVectors(Complex<double>* numbers) : BasicVectors(numbers, true) {}
  operator BasicVectors<const void>() const
    requires(!std::is_const_v<Void>)
  {
    return {numbers_, is_double_};
  }

  [[nodiscard]] Void* data() const { return numbers_; }
  [[nodiscard]] bool is_double() const { return is_double_; }

  template <typename Real>
  [[nodiscard]] Complex<Real>* as() const {
    if (is_double_ != (sizeof(Real) == 8)) throw std::logic_error("the precisions differ");
    return static_cast<Complex<Real>*>(numbers_);
  }

 private:
  Void* numbers_;
  bool is_double_;
};

using Vectors = BasicVectors<void>;
using ConstVectors = BasicVectors<const void>;

/// Calls `function` with a float or a double, whose type is the precision.
template <typename Function>
decltype(auto) with_precision(bool is_double, Function&& function) {
  if (is_double) return function(double{});
  return function(float{});
}

}  // namespace nufft
