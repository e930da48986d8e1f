#include "backend/vector_work.hpp"

#include <algorithm>
#include <type_traits>

#include "cpu/parallel.hpp"

namespace nufft::cpu {
namespace {

struct Part {
  std::int64_t row;
  std::int64_t first;
  std::int64_t end;
};

template <typename Work>
void for_each_part(const Device& device, const RowCut& cut, const Work& work) {
  constexpr double seconds_per_element = 2e-9;
  constexpr std::int64_t parts_per_item = 8;
  const std::int64_t parts = cut.rows * cut.parts;
  const int threads =
      threads_for(device, seconds_per_element * static_cast<double>(cut.rows * cut.columns));
  for_each_item(threads, divide_up(parts, parts_per_item), [&](int, std::int64_t item) {
    for (std::int64_t index = item * parts_per_item;
         index < std::min(parts, (item + 1) * parts_per_item); ++index) {
      const std::int64_t first = index % cut.parts * cut.part_columns;
      work(index, Part{index / cut.parts, first, std::min(cut.columns, first + cut.part_columns)});
    }
  });
}

/// The step is copied, so that the compiler knows that no store changes it.
template <typename Kind>
[[gnu::always_inline]] inline void run_part(const Kind& given, const Part& part) {
  const Kind step = given;
  for (std::int64_t column = part.first; column < part.end; ++column) step(part.row, column);
}

/// Phases are sums of fused multiply-adds, each a library call in x86's base instruction set.
template <typename Kind, typename Real>
constexpr bool finds_phases =
    std::is_same_v<Kind, PointPhases<Real>> || std::is_same_v<Kind, TargetFactors<Real>> ||
    std::is_same_v<Kind, AddShiftedBlock<Real>>;

#if defined(__x86_64__)
template <typename Kind>
[[gnu::target("fma")]] void run_fused_part(const Kind& step, const Part& part) {
  run_part(step, part);
}
bool has_fma() { return __builtin_cpu_supports("fma") != 0; }
#else
template <typename Kind>
void run_fused_part(const Kind& step, const Part& part) {
  run_part(step, part);
}
bool has_fma() { return true; }
#endif

}  // namespace

template <typename Real>
void apply(Device& device, const RowCut& cut, const Step<Real>& step) {
  const auto run = [&]<typename Kind>(const Kind& kind) {
    for_each_part(device, cut, [&](std::int64_t, const Part& part) {
      if constexpr (finds_phases<Kind, Real>) {
        if (has_fma()) return run_fused_part(kind, part);
      }
      run_part(kind, part);
    });
  };
  std::visit(run, step);
}

template <typename Real>
void reduce(Device& device, const RowCut& cut, const Reduction<Real>& reduction, double* partials) {
  const auto run = [&]<typename Kind>(const Kind& given) {
    for_each_part(device, cut, [&](std::int64_t index, const Part& part) {
      const Kind kind = given;
      double total = Kind::identity;
      for (std::int64_t column = part.first; column < part.end; ++column) {
        total = Kind::combine(total, kind.term(part.row, column));
      }
      partials[index] = total;
    });
    for (std::int64_t row = 0; row < cut.rows; ++row) {
      double total = Kind::identity;
      for (std::int64_t part = 0; part < cut.parts; ++part) {
        total = Kind::combine(total, partials[row * cut.parts + part]);
      }
      given.finish(row, total);
    }
  };
  std::visit(run, reduction);
}

template void apply<float>(Device&, const RowCut&, const Step<float>&);
template void apply<double>(Device&, const RowCut&, const Step<double>&);
template void reduce<float>(Device&, const RowCut&, const Reduction<float>&, double*);
template void reduce<double>(Device&, const RowCut&, const Reduction<double>&, double*);

}  // namespace nufft::cpu
