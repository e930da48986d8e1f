#include "fields/field.hpp"

namespace nufft {

// Each field's folder defines its function, in field.cpp.
Field fourier_field();
Field mri_field();
Field sar_field();
Field series_field();

const Field& all_fields() {
  static const Field all = [] {
    Field sum;
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    for (const Field& field : {fourier_field(), mri_field(), sar_field(), series_field()}) {
      append(sum.tasks, field.tasks);
      append(sum.examples, field.examples);
      append(sum.self_tests, field.self_tests);
    }
    return sum;
  }();
  return all;
}

}  // namespace nufft
