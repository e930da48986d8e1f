#include "bench/transforms.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>
#include <string_view>

#include "bench/peer.hpp"
#include "io/hdf5_writer.hpp"
#include "operator/exact_sum.hpp"
#include "transform/transform.hpp"

namespace nufft::bench {
namespace {

std::string row_name(const Problem& problem, int type) {
  if (!problem.title.empty()) {
    return fmt::format("{} {}{} {} {:.0e}, type {}", problem.title, fmt::join(problem.modes, "x"),
                       problem.batch > 1 ? fmt::format(" x{}", problem.batch) : "",
                       problem.is_double ? "double" : "single", problem.tolerance, type);
  }
  const char* pattern = problem.pattern == Pattern::random   ? "random"
                        : problem.pattern == Pattern::radial ? "radial"
                                                             : "one cell";
  const auto points = static_cast<std::uint64_t>(problem.points);
  return fmt::format("{} {} {:.0e}, {} {}{}{}, type {}", fmt::join(problem.modes, "x"),
                     problem.is_double ? "double" : "single", problem.tolerance,
                     std::has_single_bit(points) ? fmt::format("2^{}", std::countr_zero(points))
                                                 : std::to_string(points),
                     pattern, problem.batch > 1 ? fmt::format(", {} coils", problem.batch) : "",
                     problem.sets > 1 ? fmt::format(", {} sets", problem.sets) : "", type);
}

/// The arrays of one problem, on the device, and the measurements made on them.
template <typename Real>
class Trial {
 public:
  using Complex = std::complex<Real>;

  Trial(const Context& context, const Problem& problem)
      : problem_(problem),
        options_{.modes = problem.modes,
                 .tolerance = problem.tolerance,
                 .batch = problem.batch,
                 .compute = context.compute},
        device_(open_device(context.compute)),
        coordinates_(*device_),
        by_axis_(*device_),
        input_(*device_),
        output_(*device_) {
    const std::vector<Real> points = make_points<Real>(problem);
    coordinates_.upload(points);
    if (peer_library().empty() || !device_->is_gpu()) return;
    std::vector<Real> by_axis(points.size());
    const std::int64_t count = problem.points * problem.sets;
    for (std::int64_t point = 0; point < count; ++point) {
      for (int axis = 0; axis < dimensions(); ++axis)
        by_axis[axis * count + point] = points[point * dimensions() + axis];
    }
    by_axis_.upload(by_axis);
  }

  Row measure(int type) {
    type_ = type;
    const std::int64_t modes = checked_product(problem_.modes, "the modes");
    const std::int64_t vectors = problem_.batch * problem_.sets;
    inputs_ = type == 1 ? problem_.points : modes;
    outputs_ = type == 1 ? modes : problem_.points;
    input_.upload(random_values<Real>(vectors * inputs_, 2));
    output_.resize(vectors * outputs_);
    sum_sample_directly();

    Row row{.name = row_name(problem_, type), .tolerance = problem_.tolerance};
    row.ours = time_ours(options_.compute, row);
    if (problem_.also_deterministic) {
      Compute compute = options_.compute;
      compute.deterministic = true;
      const double usual = row.ours.execute;
      row.ours = time_ours(compute, row);
      row.figures["deterministic_over_default"] = row.ours.execute / usual;
    } else {
      measure_peer(*device_, peer_problem(), [&] { return error(); }, row);
    }
    if (problem_.also_at_peer_error && row.peer) {
      options_.tolerance = std::clamp(row.peer->error, problem_.tolerance, loosest_tolerance);
      Row loose;
      const Timing timing = time_ours(options_.compute, loose);
      options_.tolerance = problem_.tolerance;
      const bool as_accurate = timing.error <= row.peer->error;
      row.figures["ratio_at_peer_error"] =
          row.peer->execute / (as_accurate ? timing : row.ours).execute;
    }
    return row;
  }

 private:
  [[nodiscard]] int dimensions() const { return static_cast<int>(problem_.modes.size()); }
  [[nodiscard]] Points points() const {
    return Points::interleaved(coordinates_.data(), problem_.points, dimensions(), problem_.sets);
  }

  /// Of the last vector, so that a slip in any offset shows.
  void sum_sample_directly() {
    sample_ = sample_outputs(outputs_);
    const Real* last_set =
        coordinates_.data() + (problem_.sets - 1) * problem_.points * dimensions();
    auto sum = direct_sum_for<Real, double>(
        options_, Points::interleaved(last_set, problem_.points, dimensions()));
    sum.towards_points = type_ == 2;
    sum.sign = type_ == 2 ? -1 : 1;
    sum.input = input_.data() + input_.size() - inputs_;
    exact_ = sum_at(*device_, sum, sample_);
  }

  /// Clears the output too, so that nobody is judged on another's result.
  double error() {
    const double result =
        sampled_error(*device_, output_.data() + output_.size() - outputs_, sample_, exact_);
    device_->zero(output_.data(), output_.bytes());
    return result;
  }

  void execute(Transform<Real>& transform) {
    if (problem_.sets > 1) transform.set_points(points());
    (transform.*(type_ == 1 ? &Transform<Real>::type1 : &Transform<Real>::type2))(
        input_.data(), output_.data(), problem_.batch);
  }

  Timing time_ours(const Compute& compute, Row& row) {
    const std::unique_ptr<Device> device = open_device(compute);
    Transform<Real> transform(*device, options_);
    transform.expect_type(type_);
    Timing timing;
    transform.set_points(points());
    if (problem_.sets == 1)
      timing.set_points = median_seconds(*device, [&] { transform.set_points(points()); });
    timing.execute = median_seconds(*device, [&] { execute(transform); });
    timing.error = error();
    timing.bytes = device->peak_bytes();
    const PlanInfo info = transform.info();
    timing.method =
        info.gridding ? fmt::format("width {}, grid {}", info.width, fmt::join(info.fine_grid, "x"))
                      : "direct sum";

    if (compute.deterministic) {
      if (problem_.pattern == Pattern::radial)
        row.figures["distinct_results_of_20"] = count_distinct_results(transform);
    } else if (device->is_gpu() && info.gridding) {
      add_floor(transform, row);
    }
    if (problem_.time_planning) {
      timing.plan = median_wall_seconds([&] {
        const std::unique_ptr<Device> fresh_device = open_device(compute);
        Transform<Real> fresh(*fresh_device, options_);
        fresh.expect_type(type_);
        fresh.set_points(points());
        execute(fresh);
        fresh_device->wait();
      });
    }
    return timing;
  }

  double count_distinct_results(Transform<Real>& transform) {
    auto* copy = static_cast<char*>(device_->allocate_staging(output_.bytes()));
    std::set<std::size_t> checksums;
    for (int run = 0; run < 20; ++run) {
      transform.set_points(points());
      execute(transform);
      device_->copy(copy, output_.data(), output_.bytes());
      device_->wait();
      checksums.insert(
          std::hash<std::string_view>{}({copy, static_cast<std::size_t>(output_.bytes())}));
    }
    device_->release_staging(copy);
    return static_cast<double>(checksums.size());
  }

  /// The floor is the FFT, plus one pass over points, values and fine grid at the rate of a copy.
  void add_floor(const Transform<Real>& transform, Row& row) {
    const GridPlan& plan = transform.design().grid;
    const std::int64_t vectors = problem_.batch * problem_.sets;
    const auto spectrum = make_spectrum<Real>(*device_, plan, deconvolution_factors<Real>(plan));
    const Buffer<Complex> grids(*device_, vectors * plan.cell_count());
    const Buffer<Complex> coefficients(*device_, vectors * plan.mode_count());
    const Buffer<std::byte> scratch(*device_, spectrum->prepare_fused(vectors));
    device_->zero(grids.data(), grids.bytes());
    const double fft = median_seconds(*device_, [&] {
      spectrum->analyse_and_crop(grids.data(), coefficients.data(), vectors, scratch.data());
    });

    constexpr std::int64_t half = std::int64_t{1} << 28;
    const Buffer<std::byte> copied(*device_, 2 * half);
    const double byte_seconds =
        median_seconds(*device_,
                       [&] { device_->copy(copied.data(), copied.data() + half, half); }) /
        (2 * half);
    const std::int64_t bytes =
        coordinates_.bytes() + (type_ == 1 ? input_ : output_).bytes() + grids.bytes();
    row.figures["fft_seconds"] = fft;
    row.figures["floor_seconds"] = fft + static_cast<double>(bytes) * byte_seconds;
  }

  PeerProblem<Real> peer_problem() {
    PeerProblem<Real> peer{.type = type_,
                           .dimensions = dimensions(),
                           .modes = problem_.modes,
                           .tolerance = problem_.tolerance,
                           .batch = problem_.batch,
                           .sets = problem_.sets,
                           .points = problem_.points,
                           .values = (type_ == 1 ? input_ : output_).data(),
                           .coefficients = (type_ == 1 ? output_ : input_).data(),
                           .time_planning = problem_.time_planning};
    for (int axis = 0; axis < dimensions() && !by_axis_.empty(); ++axis) {
      peer.coordinates[axis] = by_axis_.data() + axis * problem_.points * problem_.sets;
    }
    return peer;
  }

  Problem problem_;
  Options options_;
  std::unique_ptr<Device> device_;
  Buffer<Real> coordinates_;  ///< [sets, points, dimensions]
  Buffer<Real> by_axis_;      ///< [dimensions, sets, points], as the peer takes them.
  Buffer<Complex> input_;
  Buffer<Complex> output_;
  int type_ = 1;
  std::int64_t inputs_ = 0;  ///< Per vector.
  std::int64_t outputs_ = 0;
  std::vector<std::int64_t> sample_;
  std::vector<std::complex<double>> exact_;
};

/// An HDF5 file with the name of the problem's row. A file that is there already is kept.
template <typename Real>
void save_problem(const std::filesystem::path& folder, const Problem& problem, int type) {
  const std::filesystem::path file = folder / (row_name(problem, type) + ".h5");
  if (std::filesystem::exists(file)) return;
  const std::vector<Real> points = make_points<Real>(problem);
  io::Hdf5Writer writer(file, true);
  writer.write(io::NamedArray::of(
      "/points", {problem.points * problem.sets, std::ssize(problem.modes)}, points));
  writer.set("/", "modes", std::vector<double>(problem.modes.begin(), problem.modes.end()));
  writer.set("/", "type", type);
  writer.set("/", "batch", static_cast<int>(problem.batch));
  writer.set("/", "tolerance", problem.tolerance);
  writer.close();
}

template <typename Real>
void measure_in(const Context& context, const Problem& problem) {
  std::optional<Trial<Real>> trial;
  for (const int type : {1, 2}) {
    if (!context.wants(row_name(problem, type))) continue;
    if (!context.problem_folder.empty()) save_problem<Real>(context.problem_folder, problem, type);
    if (!trial) trial.emplace(context, problem);
    context.report(trial->measure(type));
  }
}

}  // namespace

void measure_transforms(const Context& context, const Problem& problem) {
  (problem.is_double ? measure_in<double> : measure_in<float>)(context, problem);
}

}  // namespace nufft::bench
