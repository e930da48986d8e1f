#include "fields/sar/library/band.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "fields/sar/library/taper.hpp"

namespace nufft::sar {
namespace {

constexpr double highest_frequency = 1e16;

}  // namespace

void validate_frequencies(std::span<const double> frequencies, std::string_view name) {
  if (frequencies.empty()) throw InputError(fmt::format("{} is empty", name));
  for (std::size_t index = 0; index < frequencies.size(); ++index) {
    if (!(std::fabs(frequencies[index]) <= highest_frequency)) {
      throw InputError(fmt::format("{} holds {} at index {}; a frequency is in hertz, at most {:g}",
                                   name, frequencies[index], index, highest_frequency));
    }
  }
}

Band::Band(std::span<const double> frequencies, const BackprojectionOptions& options)
    : tones(frequencies.size()) {
  validate_frequencies(frequencies, "frequencies");
  const DoubleDouble exact_step =
      multiply(exact_sum(frequencies.back(), -frequencies.front()),
               divide(1, static_cast<double>(std::max<std::int64_t>(size() - 1, 1))));
  step = exact_step.high + exact_step.low;
  for (std::int64_t index = 0; index < size(); ++index) {
    const DoubleDouble on_line =
        add({frequencies.front(), 0}, multiply(exact_step, {static_cast<double>(index), 0}));
    if (options.frequency_model == FrequencyModel::uniform) {
      tones[index].hertz = on_line;
    } else {
      tones[index].hertz = {frequencies[index], 0};
      straying = std::max(straying, std::fabs(frequencies[index] - on_line.high - on_line.low));
    }
  }

  const auto hertz = [&](std::int64_t index) { return tones[index].hertz.high; };
  std::vector<std::int64_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, hertz);
  std::vector<double> gaps;
  for (std::int64_t rank = 0; rank < size(); ++rank) {
    tones[order[rank]].weight = taper_weight(options.taper[1], rank, size());
    const double gap = rank > 0 ? hertz(order[rank]) - hertz(order[rank - 1]) : 0;
    if (gap > 0) gaps.push_back(gap);
  }
  lowest = hertz(order.front());
  highest = hertz(order.back());
  if (gaps.empty()) return;
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::ranges::nth_element(gaps, middle);
  median_step = *middle;
}

void Band::include(std::span<const double> frequencies) {
  varies = true;
  for (const double hertz : frequencies) {
    lowest = std::min(lowest, hertz);
    highest = std::max(highest, hertz);
  }
}

void apply_frequency_model(std::span<double> frequencies, std::int64_t tones,
                           FrequencyModel model) {
  if (model != FrequencyModel::uniform || tones < 3) return;
  for (; !frequencies.empty(); frequencies = frequencies.subspan(tones)) {
    const double step = (frequencies[tones - 1] - frequencies[0]) / static_cast<double>(tones - 1);
    for (std::int64_t tone = 1; tone < tones - 1; ++tone) {
      frequencies[tone] = std::fma(step, static_cast<double>(tone), frequencies[0]);
    }
  }
}

}  // namespace nufft::sar
