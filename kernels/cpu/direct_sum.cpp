// The transforms summed term by term in double, for small problems and as the reference.
//
// Modes are taken as rows along the fastest axis. A term's phase factor is then its row's times its
// column's, so a block of points needs few sines and cosines, and the rest is multiply-adds with a
// point in each SIMD lane (phasor_kernels.hpp). The work is cut up by the size of the problem
// alone, so the bits do not depend on the number of threads.

#include "backend/direct_sum.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "cpu/frequency_rows.hpp"
#include "cpu/parallel.hpp"
#include "cpu/phasor_kernels.hpp"
#include "cpu/weighted.hpp"

namespace nufft::cpu {
namespace {

using Exact = std::complex<double>;

constexpr std::int64_t max_task_rows = 64;
constexpr std::int64_t max_task_vectors = 8;
constexpr std::int64_t wanted_tasks = 128;

struct Range {
  std::int64_t first;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - first; }
};

Range share(std::int64_t total, std::int64_t part, std::int64_t length) {
  return {std::min(part * length, total), std::min((part + 1) * length, total)};
}

/// Some outputs of some vectors, summed over one slice of the inputs.
struct Task {
  std::int64_t set;
  std::int64_t slice;
  Range vectors;
  Range rows;
  Range points;
};

struct Workspace {
  CycleLanes cycles;
  ComplexLanes row;
  ComplexLanes table[max_columns];
  ComplexLanes values[max_task_vectors];  ///< Or their sums.
  ComplexLanes carries[max_task_vectors];
  Row rows[max_task_rows];
  Exact terms[max_columns];
};

template <typename Input, typename Output>
class Summation {
 public:
  using Sum = DirectSum<Input, Output>;

  explicit Summation(const Sum& sum)
      : sum_(sum),
        kernels_(phasor_kernels()),
        rows_(sum),
        points_(sum.towards_points ? sum.outputs : sum.points.count),
        vector_groups_(divide_up(sum.vectors, max_task_vectors)) {
    output_groups_ = sum.towards_points ? divide_up<std::int64_t>(points_, block_points)
                                        : divide_up(rows_.count(), max_task_rows);
    // Where outputs are few, the inputs are sliced too.
    const std::int64_t step = sum.towards_points ? max_task_rows : block_points;
    const std::int64_t steps = divide_up(sum.towards_points ? rows_.count() : points_, step);
    const std::int64_t most = divide_up(wanted_tasks, vector_groups_ * output_groups_);
    slice_length_ = step * std::max<std::int64_t>(2, divide_up(steps, most));
    slices_ = std::max<std::int64_t>(1, divide_up(steps * step, slice_length_));
  }

  void run(const Device& device) {
    const double terms = static_cast<double>(sum_.points.sets) * static_cast<double>(points_) *
                         static_cast<double>(rows_.count() * (sum_.vectors * rows_.columns() + 8));
    const int threads = threads_for(device, 3e-10 * terms);
    const std::int64_t tasks_per_set = vector_groups_ * output_groups_ * slices_;
    // Sliced sets take turns with the partial sums, a few at a time.
    const std::int64_t sets =
        slices_ == 1 ? sum_.points.sets : divide_up(wanted_tasks, tasks_per_set);
    const int workers = worker_count(threads, std::min(sets, sum_.points.sets) * tasks_per_set);
    if (!sum_.towards_points) {
      sums_per_worker_ = 2 * std::min(sum_.vectors, max_task_vectors) *
                         std::min(rows_.count(), max_task_rows) * rows_.columns();
    }
    const auto spaces = std::make_unique_for_overwrite<Workspace[]>(workers);
    std::vector<Exact> sums(workers * sums_per_worker_);

    for (first_set_ = 0; first_set_ < sum_.points.sets; first_set_ += sets) {
      const std::int64_t count = std::min(sets, sum_.points.sets - first_set_);
      if (slices_ > 1) partials_.resize(count * sum_.vectors * sum_.outputs * slices_);
      for_each_item(threads, count * tasks_per_set, [&](int worker, std::int64_t item) {
        if (sum_.towards_points) {
          sum_to_points(task(item), spaces[worker]);
        } else {
          sum_to_frequencies(task(item), spaces[worker], sums.data() + worker * sums_per_worker_);
        }
      });
      add_up_slices();
    }
  }

 private:
  [[nodiscard]] Task task(std::int64_t item) const {
    const std::int64_t group = item % output_groups_;
    const std::int64_t slice = item / output_groups_ % slices_;
    const std::int64_t rest = item / output_groups_ / slices_;
    const bool to_points = sum_.towards_points;
    return {first_set_ + rest / vector_groups_, slice,
            share(sum_.vectors, rest % vector_groups_, max_task_vectors),
            to_points ? share(rows_.count(), slice, slice_length_)
                      : share(rows_.count(), group, max_task_rows),
            to_points ? share(points_, group, block_points) : share(points_, slice, slice_length_)};
  }

  /// Readies the cycles and the table of phasors of a block. Returns its length in whole vectors.
  int load_points(std::int64_t set, Range block, Workspace& space) const {
    const int count = round_up(static_cast<int>(block.size()), kernels_.lanes);
    const std::int64_t* selection = sum_.towards_points ? sum_.selection : nullptr;
    for (int axis = 0; axis < sum_.points.dimensions; ++axis) {
      for (int lane = 0; lane < count; ++lane) {
        const std::int64_t place = std::min(block.first + lane, block.end - 1);
        const std::int64_t point = selection != nullptr ? selection[place] : place;
        space.cycles.high[axis][lane] =
            coordinate_of(sum_.points, set * sum_.points.count + point, axis);
      }
      kernels_.to_cycles(space.cycles, axis, sum_.maps[axis], count);
    }
    for (std::size_t entry = 0; entry < rows_.table().size(); ++entry)
      kernels_.phasors(space.cycles, rows_.table()[entry].data(), count, space.table[entry]);
    return count;
  }

  [[nodiscard]] const std::complex<Input>* input(const Task& task, std::int64_t vector) const {
    return sum_.input + (task.set * sum_.vectors + task.vectors.first + vector) * sum_.inputs();
  }

  void load_values(const Task& task, Range block, Workspace& space) const {
    const std::int64_t first_weight = task.set * sum_.points.count + block.first;
    for (std::int64_t vector = 0; vector < task.vectors.size(); ++vector) {
      const std::complex<Input>* values = input(task, vector) + block.first;
      ComplexLanes& lanes = space.values[vector] = {};
      for (std::int64_t lane = 0; lane < block.size(); ++lane) {
        const double weight = sum_.weights != nullptr ? sum_.weights[first_weight + lane] : 1;
        lanes.real[lane] = weighted<double>(values[lane].real(), weight);
        lanes.imaginary[lane] = weighted<double>(values[lane].imag(), weight);
      }
    }
  }

  /// `sums` is [rows, vectors, columns, 2]: each sum and its carry.
  void sum_to_frequencies(const Task& task, Workspace& space, Exact* sums) {
    std::fill_n(sums, sums_per_worker_, Exact{});
    for (std::int64_t row = 0; row < task.rows.size(); ++row) {
      space.rows[row] = rows_[task.rows.first + row];
    }
    const std::span<const Row> rows(space.rows, task.rows.size());
    for (std::int64_t first = task.points.first; first < task.points.end; first += block_points) {
      const Range block{first, std::min(first + block_points, task.points.end)};
      const int count = load_points(task.set, block, space);
      load_values(task, block, space);
      Exact* sum = sums;
      for (const Row& row : rows) {
        kernels_.phasors(space.cycles, row.frequency.data(), count, space.row);
        for (std::int64_t vector = 0; vector < task.vectors.size(); ++vector) {
          if (rows_.are_walks()) {
            kernels_.walk(space.values[vector], space.row, space.table, rows_.steps(row),
                          row.columns, count, space.terms);
          } else {
            kernels_.project(space.values[vector], space.row, space.table, row.columns, count,
                             space.terms);
          }
          for (int column = 0; column < row.columns; ++column, sum += 2) {
            add_compensated(space.terms[column], sum[0], sum[1]);
          }
        }
      }
    }
    for (const Row& row : rows) {
      for (std::int64_t vector = 0; vector < task.vectors.size(); ++vector) {
        for (int column = 0; column < row.columns; ++column, sums += 2) {
          finish(task, vector, row.first_index + column, *sums);
        }
      }
    }
  }

  void sum_to_points(const Task& task, Workspace& space) {
    const int count = load_points(task.set, task.points, space);
    std::fill_n(space.values, task.vectors.size(), ComplexLanes{});
    std::fill_n(space.carries, task.vectors.size(), ComplexLanes{});
    for (std::int64_t number = task.rows.first; number < task.rows.end; ++number) {
      const Row row = rows_[number];
      kernels_.phasors(space.cycles, row.frequency.data(), count, space.row);
      for (std::int64_t vector = 0; vector < task.vectors.size(); ++vector) {
        std::copy_n(input(task, vector) + row.first_index, row.columns, space.terms);
        kernels_.expand(space.terms, space.row, space.table, row.columns, count,
                        space.values[vector], space.carries[vector]);
      }
    }
    for (std::int64_t vector = 0; vector < task.vectors.size(); ++vector) {
      const ComplexLanes& sums = space.values[vector];
      for (std::int64_t lane = 0; lane < task.points.size(); ++lane) {
        finish(task, vector, task.points.first + lane, {sums.real[lane], sums.imaginary[lane]});
      }
    }
  }

  void finish(const Task& task, std::int64_t vector, std::int64_t output, Exact value) {
    const std::int64_t index =
        ((task.set - first_set_) * sum_.vectors + task.vectors.first + vector) * sum_.outputs +
        output;
    if (slices_ == 1) {
      write(index, value);
    } else {
      partials_[task.slice * (std::ssize(partials_) / slices_) + index] = value;
    }
  }

  void add_up_slices() const {
    const std::int64_t count = std::ssize(partials_) / slices_;
    for (std::int64_t index = 0; index < count; ++index) {
      Exact total;
      for (std::int64_t slice = 0; slice < slices_; ++slice)
        total += partials_[slice * count + index];
      write(index, total);
    }
  }

  void write(std::int64_t index, Exact value) const {
    sum_.output[first_set_ * sum_.vectors * sum_.outputs + index] =
        std::complex<Output>(sum_.scale * value);
  }

  const Sum& sum_;
  PhasorKernels kernels_;
  FrequencyRows<Sum> rows_;
  std::int64_t points_;
  std::int64_t vector_groups_;
  std::int64_t output_groups_ = 0, slices_ = 1, slice_length_ = 0, sums_per_worker_ = 0;
  std::int64_t first_set_ = 0;
  std::vector<Exact> partials_;  ///< [slices, the outputs of the sets in hand]
};

}  // namespace

template <typename Input, typename Output>
void sum_directly(Device& device, const DirectSum<Input, Output>& sum) {
  if (sum.points.sets == 0 || sum.vectors == 0 || sum.outputs == 0) return;
  Summation<Input, Output>(sum).run(device);
}

template void sum_directly(Device&, const DirectSum<float, float>&);
template void sum_directly(Device&, const DirectSum<float, double>&);
template void sum_directly(Device&, const DirectSum<double, double>&);

}  // namespace nufft::cpu
