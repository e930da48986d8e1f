// Synthetic aperture radar.

#include "fields/field.hpp"
#include "fields/sar/cphd/collection.hpp"
#include "fields/sar/example.hpp"
#include "fields/sar/map/terrain.hpp"
#include "fields/sar/starter.hpp"
#include "fields/sar/task.hpp"

namespace nufft {

Field sar_field() {
  return {.tasks = {sar::backproject_task(), sar::project_task()},
          .formats = {&sar::cphd::format, &sar::terrain_format},
          .starters = {sar::starter_config},
          .examples = {{"sar", "phase_history.h5", sar::write_phase_history}},
          .self_tests = {sar::self_test}};
}

}  // namespace nufft
