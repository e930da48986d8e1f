#pragma once

// The direct sum takes its frequencies in rows, and works out only the first phasor of each in
// full. The others cost one complex multiplication by a phasor from a short table.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "core/sizes.hpp"
#include "nufft/options.hpp"

namespace nufft::cpu {

/// Of a row, and of the table. Along a walk, rounding grows by 2e-16 with each.
inline constexpr std::int64_t max_columns = 32;

using Frequency = std::array<double, max_dimensions>;

/// Outputs or inputs that follow each other.
struct Row {
  Frequency frequency{};  ///< Of the first, times the sign.
  int columns = 1;
  std::int64_t first_index = 0;
};

/// All modes make rows of neighbours: column c is entry c of the table away from the row's first.
/// Other outputs make walks, where each is `steps` away from the one before.
template <typename Sum>
class FrequencyRows {
 public:
  explicit FrequencyRows(const Sum& sum)
      : sum_(sum),
        selection_(sum.towards_points ? nullptr : sum.selection),
        frequencies_(sum.towards_points ? sum.frequency_count() : sum.outputs),
        count_(frequencies_) {
    if (sum.targets.dimensions > 0) {
      if (sum.towards_points) table_.emplace_back();
    } else if (selection_ != nullptr) {
      find_walks();
    } else {
      cut_lines();
    }
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// Of the longest row.
  [[nodiscard]] int columns() const { return static_cast<int>(columns_); }
  [[nodiscard]] const std::vector<Frequency>& table() const { return table_; }
  [[nodiscard]] bool are_walks() const {
    return selection_ != nullptr || sum_.targets.dimensions > 0;
  }
  /// For each column of a walk but the first, its entry in the table.
  [[nodiscard]] const std::uint8_t* steps(const Row& row) const {
    return row.columns > 1 ? &steps_[row.first_index + 1] : nullptr;
  }

  [[nodiscard]] Row operator[](std::int64_t number) const {
    if (!walk_starts_.empty()) return row(walk_starts_[number], walk_starts_[number + 1]);
    const std::int64_t line_start = number / rows_per_line_ * line_;
    const std::int64_t within = number % rows_per_line_;
    const bool is_late = within >= rows_before_jump_;
    const std::int64_t first =
        line_start +
        (is_late ? jump_ + (within - rows_before_jump_) * columns_ : within * columns_);
    return row(first,
               std::min({first + columns_, line_start + (is_late ? line_ : jump_), frequencies_}));
  }

 private:
  [[nodiscard]] Frequency frequency(std::int64_t index) const {
    double parts[max_dimensions];
    sum_.frequency(selection_ != nullptr ? selection_[index] : index, parts);
    return {sum_.sign * parts[0], sum_.sign * parts[1], sum_.sign * parts[2]};
  }

  [[nodiscard]] Row row(std::int64_t first, std::int64_t end) const {
    return {frequency(first), static_cast<int>(end - first), first};
  }

  void cut_lines() {
    int axis = max_dimensions - 1;
    while (axis > 0 && sum_.modes[axis] == 1) --axis;
    line_ = sum_.modes[axis];
    // In FFT order the modes of a line jump once, and no row may span that.
    jump_ = sum_.mode_order == ModeOrder::fft ? (line_ + 1) / 2 : line_;
    columns_ = divide_up(jump_, divide_up(jump_, max_columns));
    rows_before_jump_ = divide_up(jump_, columns_);
    rows_per_line_ = rows_before_jump_ + divide_up(line_ - jump_, columns_);
    count_ = divide_up(frequencies_, line_) * rows_per_line_;
    for (int column = 0; column < columns_; ++column)
      table_.emplace_back()[axis] = sum_.sign * column;
  }

  /// Modes are whole numbers, so these differences are exact.
  [[nodiscard]] Frequency step_to(std::int64_t index) const {
    const Frequency to = frequency(index);
    const Frequency from = frequency(index - 1);
    return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  }

  /// A step that recurs goes into the table, and any other starts a new walk.
  void find_walks() {
    std::map<Frequency, std::int64_t> uses;
    for (std::int64_t index = 1; index < frequencies_; ++index) ++uses[step_to(index)];
    for (const auto& [step, count] : uses) {
      if (count > std::max<std::int64_t>(1, frequencies_ / (2 * max_columns)) &&
          std::ssize(table_) < max_columns)
        table_.push_back(step);
    }
    steps_.resize(frequencies_);
    walk_starts_.push_back(0);
    for (std::int64_t index = 1; index < frequencies_; ++index) {
      steps_[index] = std::ranges::find(table_, step_to(index)) - table_.begin();
      if (steps_[index] == table_.size() || index - walk_starts_.back() == max_columns)
        walk_starts_.push_back(index);
      columns_ = std::max(columns_, index + 1 - walk_starts_.back());
    }
    count_ = std::ssize(walk_starts_);
    walk_starts_.push_back(frequencies_);
  }

  const Sum& sum_;
  const std::int64_t* selection_;
  std::int64_t frequencies_;
  std::int64_t count_;
  std::int64_t line_ = 1, jump_ = 1, columns_ = 1, rows_before_jump_ = 1, rows_per_line_ = 1;
  std::vector<Frequency> table_;
  std::vector<std::int64_t> walk_starts_;  ///< And the end of the last.
  std::vector<std::uint8_t> steps_;
};

}  // namespace nufft::cpu
