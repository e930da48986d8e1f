#include "fields/field.hpp"

namespace nufft {

// Each field's folder defines its function, in field.cpp.
Field fourier_field();
Field mri_field();
Field radio_field();
Field sar_field();
Field series_field();

const Field& all_fields() {
  static const Field all = [] {
    Field sum;
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    for (const Field& field : {
             fourier_field(),
             mri_field(),
             radio_field(),
             sar_field(),
             series_field(),
         }) {
      append(sum.tasks, field.tasks);
      append(sum.formats, field.formats);
      // The plain transforms' starter takes any file, so it is asked last.
      sum.starters.insert(sum.starters.begin(), field.starters.begin(), field.starters.end());
      append(sum.examples, field.examples);
      append(sum.self_tests, field.self_tests);
      append(sum.result_formats, field.result_formats);
    }
    for (run::TaskKind& task : sum.tasks) {
      for (const auto& [name, format] : sum.result_formats) {
        if (name == task.name) task.formats.push_back(format);
      }
    }
    for (const io::Format* format : sum.formats) io::add_format(*format);
    return sum;
  }();
  return all;
}

}  // namespace nufft
