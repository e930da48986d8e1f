// Magnetic resonance imaging: from raw data to an image, and the files of its world.

#include "fields/field.hpp"
#include "fields/mri/example.hpp"
#include "fields/mri/formats/formats.hpp"
#include "fields/mri/inverse_task.hpp"
#include "fields/mri/ismrmrd/ismrmrd.hpp"
#include "fields/mri/off_resonance_task.hpp"
#include "fields/mri/self_test.hpp"
#include "fields/mri/starter.hpp"

namespace nufft {

Field mri_field() {
  return {.tasks = {mri::inverse_task(), mri::off_resonance_task(Direction::adjoint),
                    mri::off_resonance_task(Direction::forward)},
          .formats = {&mri::ismrmrd_format, &mri::cfl_format, &mri::nifti_format},
          .starters = {mri::starter_config},
          .examples = {{"mri", "scan.h5", mri::write_scan}},
          .self_tests = {mri::self_test},
          .result_formats = {{"type1", &mri::nifti_result},
                             {"inverse", &mri::nifti_result},
                             {"type1", &mri::cfl_result},
                             {"type2", &mri::cfl_result},
                             {"inverse", &mri::cfl_result}}};
}

}  // namespace nufft
