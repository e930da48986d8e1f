#pragma once

#include "check/self_test.hpp"
#include "config/starter.hpp"
#include "fields/series/catalogue.hpp"
#include "run/task.hpp"

namespace nufft::series {

run::TaskKind periodogram_task();
void self_test(const check::CheckCase& check_case);
std::optional<StarterText> starter_config(std::span<const ListedFile> files);

/// The first curve's power, above that curve folded at the frequency of the highest.
io::Picture<std::uint8_t> draw_periodogram(const Catalogue& catalogue, const FrequencyGrid& grid,
                                           std::span<const float> power);

}  // namespace nufft::series
