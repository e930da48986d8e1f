// Radio interferometry: from visibilities to sky images, and back.

#include "fields/field.hpp"
#include "fields/radio/formats/readers.hpp"
#include "fields/radio/tasks.hpp"
#include "io/fits_file.hpp"

namespace nufft {

Field radio_field() {
  radio::register_lzf_filter();
  return {.tasks = {radio::dirty_image_task(), radio::clean_task(), radio::predict_task()},
          .formats = {&io::fits_format, &radio::measurement_set_format},
          .starters = {radio::starter_config},
          .examples = {{"radio", "observation.h5", radio::write_observation}},
          .self_tests = {radio::self_test}};
}

}  // namespace nufft
