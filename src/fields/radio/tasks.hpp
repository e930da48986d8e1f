#pragma once

#include "check/self_test.hpp"
#include "config/starter.hpp"
#include "fields/radio/keys.hpp"
#include "fields/radio/library/design.hpp"

namespace nufft::radio {

run::TaskKind dirty_image_task();
run::TaskKind clean_task();
run::TaskKind predict_task();

/// With `clean`, the task clean, and else dirty-image.
std::unique_ptr<run::Task> make_image_task(std::unique_ptr<Observation> observation,
                                           const ImageKeys& keys, bool has_point_spread,
                                           std::optional<CleanOptions> clean);
std::unique_ptr<run::Task> make_predict_task(std::unique_ptr<Observation> observation,
                                             io::ArrayPointer image, double pixel,
                                             const Accuracy& accuracy);

/// The design for a piece of this many samples, within the setting's memory less `other_bytes`.
Design design_for(const Planner& planner, bool is_double, const Load& load,
                  const run::Setting& setting, double other_bytes = 0);
run::Method describe_method(const Design& design, bool is_double, const Load& load,
                            const Hardware& hardware);

std::optional<StarterText> starter_config(std::span<const ListedFile> files);
void write_observation(const std::filesystem::path& file);
void self_test(const check::CheckCase& check_case);

}  // namespace nufft::radio
