// Shares the parts of an element-wise step or a reduction among the CPU's threads.

#include "backend/vector_work.hpp"

#include "cpu/parallel.hpp"

namespace nufft::cpu {

void for_each_part(const Device& device, const RowCut& cut,
                   const std::function<void(const RowPart&)>& work) {
  constexpr double seconds_per_element = 2e-9;
  constexpr std::int64_t parts_per_item = 8;
  const std::int64_t parts = cut.rows * cut.parts;
  const int threads =
      threads_for(device, seconds_per_element * static_cast<double>(cut.rows * cut.columns));
  for_each_item(threads, divide_up(parts, parts_per_item), [&](int, std::int64_t item) {
    for (std::int64_t index = item * parts_per_item;
         index < std::min(parts, (item + 1) * parts_per_item); ++index) {
      const std::int64_t first = index % cut.parts * cut.part_columns;
      work({index, index / cut.parts, first, std::min(cut.columns, first + cut.part_columns)});
    }
  });
}

}  // namespace nufft::cpu
