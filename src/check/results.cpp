#include "check/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "check/figures.hpp"
#include "check/sample.hpp"

namespace nufft::check {

namespace {

/// An estimate that comes near the tolerance, above or below, is made again from a larger sample.
std::pair<Sample, Numbers> sum_sample(const Evidence& evidence, const Request& request) {
  constexpr std::int64_t large_sample = 1024;
  const run::TaskInfo& info = evidence.info;
  const std::int64_t length = evidence.part.outputs.count;
  std::int64_t size =
      request.everything ? length : sample_size(info, evidence.part, request.least_terms);
  for (;; size *= 4) {
    Sample sample = choose_sample(evidence.cpu, evidence.gpu, info.output_shape, length, size);
    Numbers exact = evidence.exact(sample.outputs);
    const double share =
        sample.error(evidence.cpu, length, exact, evidence.place(&sample.outputs)).relative /
        info.tolerance;
    const bool is_close = share > 0.75 && share < 2;
    if (!is_close || size >= std::min(length, large_sample))
      return {std::move(sample), std::move(exact)};
  }
}

}  // namespace

Namer Evidence::place(const Indices* outputs) const {
  return [this, outputs](std::int64_t index) {
    const std::int64_t length = outputs != nullptr ? std::ssize(*outputs) : part.outputs.count;
    const std::string output = place_in("output", info.output_shape)(
        outputs != nullptr ? (*outputs)[index % length] : index % length);
    return info.extent().items == 1
               ? output
               : fmt::format("item {}, {}", part.items.first + index / length, output);
  };
}

std::optional<Difference> Evidence::gpu_against_cpu() const {
  if (gpu == nullptr) return std::nullopt;
  return measure(*gpu, cpu, place());
}

void Evidence::draw(std::vector<Picture>& pictures) const {
  if (!can_be_drawn()) return;
  pictures.push_back(result_picture(info, gpu != nullptr ? *gpu : cpu));
  if (gpu != nullptr) pictures.push_back(difference_picture(info, *gpu, cpu));
}

void judge(const Evidence& evidence, const Request& request, Report& report,
           std::vector<Picture>* pictures) {
  const run::TaskInfo& info = evidence.info;
  const std::string& name = evidence.name;
  const std::int64_t length = evidence.part.outputs.count;
  const auto [sample, exact] = sum_sample(evidence, request);
  const Namer place = evidence.place(&sample.outputs);
  if (info.output_shape == report.sampling.output_shape)
    report.sampling.checked.outputs = std::ssize(sample.outputs);

  // An operator that is two transforms has a bound of its own, and is not among the report's
  // errors.
  const bool is_usual = info.tolerance == report.tolerance;
  const auto add = [&](const char* compared, std::optional<Difference> difference,
                       std::optional<double> bound, Pair pair) {
    const char* basis = !bound                     ? "none promised"
                        : !info.promises_tolerance ? "interpolation"
                        : is_usual                 ? "tolerance"
                                                   : "two tolerances";
    report.add_result({name.empty() ? compared : fmt::format("{}: {}", name, compared),
                       std::move(difference), bound, basis, is_usual ? pair : Pair::none});
  };
  const auto promise = info.promises_tolerance ? std::optional(info.tolerance) : std::nullopt;
  // The backends alias alike, but each may spend nearly all of the tolerance on rounding of its
  // own.
  const double agreement = promise ? std::numbers::sqrt2 * *promise : info.agreement;
  add("GPU against CPU", evidence.gpu_against_cpu(), agreement,
      name.empty() ? Pair::gpu_vs_cpu : Pair::none);
  add("CPU against exact", sample.error(evidence.cpu, length, exact, place), promise,
      Pair::cpu_vs_exact);
  add("GPU against exact",
      evidence.gpu != nullptr ? std::optional(sample.error(*evidence.gpu, length, exact, place))
                              : std::nullopt,
      promise, Pair::gpu_vs_exact);

  if (pictures == nullptr || !evidence.can_be_drawn()) return;
  pictures->push_back(
      sampled_error_picture(info, sample, sample.pick(evidence.cpu, length), exact));
  if (!name.empty()) pictures->back().title = fmt::format("{} ({})", pictures->back().title, name);
}

}  // namespace nufft::check
