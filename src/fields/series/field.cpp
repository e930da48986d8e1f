// Time series, such as light curves.

#include "fields/field.hpp"
#include "fields/series/example.hpp"
#include "fields/series/task.hpp"

namespace nufft {

Field series_field() {
  return {.tasks = {series::periodogram_task()},
          .formats = {&series::text_table_format},
          .starters = {series::starter_config},
          .examples = {{"series", "series.h5", series::write_series},
                       {"periodogram", "series.h5", series::write_series}},
          .self_tests = {series::self_test}};
}

}  // namespace nufft
