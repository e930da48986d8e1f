// Magnetic resonance imaging: the inverse with coil maps.

#include "fields/field.hpp"
#include "fields/mri/example.hpp"
#include "fields/mri/inverse_task.hpp"
#include "fields/mri/ismrmrd/ismrmrd.hpp"

namespace nufft {

Field mri_field() {
  return {.tasks = {mri::inverse_task()},
          .formats = {&mri::ismrmrd_format},
          .examples = {{"mri", "scan.h5", mri::write_scan}},
          .self_tests = {mri::self_test}};
}

}  // namespace nufft
