#pragma once

#include "run/task.hpp"

namespace nufft::fourier {

run::TaskKind type1_task();
run::TaskKind type2_task();

}  // namespace nufft::fourier
