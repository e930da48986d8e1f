#include "job/exact_sum.hpp"

#include <stdexcept>

namespace nufft::job {

std::vector<std::complex<double>> sum_selected(Device& host, ExactSum sum,
                                               std::span<const double> weights,
                                               std::span<const std::complex<double>> input,
                                               std::span<const std::int64_t> selection) {
  if (host.is_gpu()) throw std::logic_error("the exact sum is taken on the CPU");
  std::vector<std::complex<double>> result(sum.points.sets * sum.vectors * selection.size());
  sum.weights = weights.empty() ? nullptr : weights.data();
  sum.selection = selection.data();
  sum.outputs = std::ssize(selection);
  sum.input = input.data();
  sum.output = result.data();
  sum_directly(host, sum);
  return result;
}

}  // namespace nufft::job
