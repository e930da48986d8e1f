// The plain transforms, which every field uses.

#include "fields/field.hpp"
#include "fields/fourier/self_test.hpp"
#include "fields/fourier/starter.hpp"
#include "fields/fourier/transform_kinds.hpp"
#include "fields/fourier/type3_task.hpp"

namespace nufft {

Field fourier_field() {
  return {.tasks = {fourier::type1_task(), fourier::type2_task(), fourier::type3_task()},
          .starters = {fourier::starter_config},
          .self_tests = {fourier::self_test}};
}

}  // namespace nufft
