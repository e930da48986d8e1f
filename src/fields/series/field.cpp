// Time series, such as light curves.

#include "fields/field.hpp"
#include "fields/series/example.hpp"

namespace nufft {

Field series_field() { return {.examples = {{"series", "series.h5", series::write_series}}}; }

}  // namespace nufft
