#include "support/transforms.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "transform/transform.hpp"

namespace nufft::testing {

class AnyPlan::Typed {
 public:
  Typed(const Options& options, bool portable)
      : device(open_device(options.compute, {.portable = portable})),
        modes(mode_count(options)),
        dimensions(static_cast<int>(options.modes.size())) {}
  Typed(const Typed&) = delete;
  Typed& operator=(const Typed&) = delete;
  virtual ~Typed() = default;
  virtual void set_points(const Points& points) = 0;
  virtual void set_weights(const std::vector<double>& weights) = 0;
  virtual Exact run(bool towards_points, const Exact& input, std::int64_t batch) = 0;
  [[nodiscard]] virtual PlanInfo info() const = 0;

  std::unique_ptr<Device> device;
  std::int64_t modes;
  int dimensions;
};

namespace {

template <typename Real>
class TypedPlan final : public AnyPlan::Typed {
 public:
  using Complex = std::complex<Real>;
  TypedPlan(const Options& options, bool portable)
      : Typed(options, portable), transform_(*device, options) {}

  void set_points(const Points& points) override { transform_.set_points(points); }
  void set_weights(const std::vector<double>& weights) override {
    transform_.set_weights(std::vector<Real>(weights.begin(), weights.end()));
  }
  Exact run(bool towards_points, const Exact& input, std::int64_t batch) override {
    const Workload& workload = transform_.workload();
    const Buffer<Complex> from(*device, std::vector<Complex>(input.begin(), input.end()));
    // Anything that is not written stays NaN.
    const Buffer<Complex> to(
        *device, std::vector<Complex>(
                     workload.sets * batch * (towards_points ? workload.points : modes), NAN));
    (transform_.*(towards_points ? &Transform<Real>::type2 : &Transform<Real>::type1))(
        from.data(), to.data(), batch);
    const std::vector<Complex> result = to.download();
    return {result.begin(), result.end()};
  }
  [[nodiscard]] PlanInfo info() const override { return transform_.info(); }

 private:
  Transform<Real> transform_;
};

}  // namespace

AnyPlan::AnyPlan(const Options& options, bool is_double, bool portable) {
  if (is_double) {
    typed_ = std::make_unique<TypedPlan<double>>(options, portable);
  } else {
    typed_ = std::make_unique<TypedPlan<float>>(options, portable);
  }
}
AnyPlan::~AnyPlan() = default;

void AnyPlan::set_points(const std::vector<double>& points, std::int64_t sets, bool as_single) {
  const int dimensions = typed_->dimensions;
  const std::int64_t count = std::ssize(points) / dimensions / sets;
  if (!as_single)
    return typed_->set_points(Points::interleaved(points.data(), count, dimensions, sets));
  const std::vector<float> singles(points.begin(), points.end());
  typed_->set_points(Points::interleaved(singles.data(), count, dimensions, sets));
}
void AnyPlan::set_weights(const std::vector<double>& weights) { typed_->set_weights(weights); }
Exact AnyPlan::type1(const Exact& values, std::int64_t batch) {
  return typed_->run(false, values, batch);
}
Exact AnyPlan::type2(const Exact& coefficients, std::int64_t batch) {
  return typed_->run(true, coefficients, batch);
}
PlanInfo AnyPlan::info() const { return typed_->info(); }
std::int64_t AnyPlan::held_bytes() const { return typed_->device->held_bytes(); }

Exact random_input(std::int64_t count, std::uint64_t seed) {
  const auto singles = random_complex<float>(count, seed);
  return {singles.begin(), singles.end()};
}

std::vector<double> rounded_to_single(std::vector<double> numbers) {
  for (double& number : numbers) number = static_cast<float>(number);
  return numbers;
}

std::int64_t mode_count(const Options& options) {
  return checked_product(options.modes, "the modes");
}

std::string describe(const Options& options, const PlanInfo& info) {
  return fmt::format("modes {}, tolerance {:g}, {}, width {}, grid {}", format_shape(options.modes),
                     options.tolerance, info.gridding ? "gridded" : "direct", info.width,
                     format_shape(info.fine_grid));
}

void expect_correct(const Options& options, bool is_double, const std::vector<double>& points,
                    bool portable) {
  AnyPlan plan(options, is_double, portable);
  plan.set_points(points, 1, points == rounded_to_single(points));
  SCOPED_TRACE(describe(options, plan.info()) + (is_double ? ", double" : ", single"));
  const Exact values = random_input(std::ssize(points) / std::ssize(options.modes), 101);
  EXPECT_LE(relative_error(plan.type1(values), reference_type1(options, points, values)),
            options.tolerance);
  const Exact coefficients = random_input(mode_count(options), 102);
  EXPECT_LE(
      relative_error(plan.type2(coefficients), reference_type2(options, points, coefficients)),
      options.tolerance);
}

void expect_correct_every_way(Options options, bool is_double, const std::vector<double>& points) {
  for (const double oversampling : {0.0, 2.0, 1.5}) {
    // The widest window falls short of 1e-11 at the lower one, and single precision of 1e-5.
    if (oversampling == 1.5 && options.tolerance < (is_double ? 1e-10 : 1e-4)) continue;
    options.oversampling = oversampling;
    expect_correct(options, is_double, points);
  }
}

}  // namespace nufft::testing
