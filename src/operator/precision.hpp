// For operators that are templates of their precision, where that is known only at run time.

#pragma once

#include <memory>

#include "operator/operator.hpp"

namespace nufft {

template <template <typename> class Kind, typename... Arguments>
std::unique_ptr<Operator> make_in_precision(bool is_double, Arguments&&... arguments) {
  if (is_double) return std::make_unique<Kind<double>>(std::forward<Arguments>(arguments)...);
  return std::make_unique<Kind<float>>(std::forward<Arguments>(arguments)...);
}

/// Calls `use` with an operator that was made so, as what it is.
template <template <typename> class Kind, typename Use>
void visit_as(Operator& made, Use use) {
  if (made.is_double()) return use(dynamic_cast<Kind<double>&>(made));
  use(dynamic_cast<Kind<float>&>(made));
}

}  // namespace nufft
