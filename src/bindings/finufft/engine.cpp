#include "bindings/finufft/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/device.hpp"
#include "nufft/finufft/finufft_errors.h"
#include "nufft/type3.hpp"
#include "plan/planner.hpp"
#include "transform/device_points.hpp"

namespace nufft::finufft {
namespace {

/// No precision gives a meaning to less. Programs do ask for 1e-16, to get the best there is.
constexpr double absurd_eps = 1e-20;
/// More points than any memory holds.
constexpr std::int64_t most_points = 100'000'000'000'000;
/// How often a tolerance that the planner cannot keep is doubled before the refusal stands.
constexpr int most_loosenings = 10;

template <typename Real>
std::span<std::complex<Real>> complex_span(void* data, std::size_t count) {
  return {static_cast<std::complex<Real>*>(data), count};
}

template <typename Real>
class Types1And2 final : public Method {
 public:
  Types1And2(const Options& options, int type) : plan_(options), type_(type) {
    plan_.expect_type(type);
  }
  void set_points(const Points& points, const Points&) override { plan_.set_points(points); }
  void set_stream(void* stream) override { plan_.set_stream(stream); }
  void run(bool from_points, void* values, std::size_t value_count, void* results,
           std::size_t result_count) override {
    const auto on_points = complex_span<Real>(values, value_count);
    const auto on_modes = complex_span<Real>(results, result_count);
    if (from_points != (type_ == 1)) plan_.expect_type(0);  // Adjoints are likely to go on.
    from_points ? plan_.type1(on_points, on_modes) : plan_.type2(on_modes, on_points);
  }

 private:
  Plan<Real> plan_;
  int type_;
};

template <typename Real>
class Type3Method final : public Method {
 public:
  explicit Type3Method(const Options& options) : plan_(options) {}
  void set_points(const Points& points, const Points& targets) override {
    plan_.set_points(points, targets);
  }
  void set_stream(void* stream) override { plan_.set_stream(stream); }
  void run(bool from_points, void* values, std::size_t value_count, void* results,
           std::size_t result_count) override {
    const auto on_points = complex_span<Real>(values, value_count);
    const auto on_targets = complex_span<Real>(results, result_count);
    from_points ? plan_.execute(on_points, on_targets)
                : plan_.execute_adjoint(on_targets, on_points);
  }

 private:
  Type3Plan<Real> plan_;
};

/// FINUFFT takes a size of 0. Then there are no results, and every sum over the modes is 0.
class NoModes final : public Method {
 public:
  explicit NoModes(const Request& request)
      : compute_(request.compute), number_bytes_(request.is_double ? 16 : 8) {}
  void set_points(const Points&, const Points&) override {}
  void set_stream(void* stream) override { compute_.stream = stream; }
  void run(bool from_points, void* values, std::size_t value_count, void*, std::size_t) override {
    if (from_points || value_count == 0) return;
    const auto device = open_device(compute_);
    const std::vector<std::byte> zeros(value_count * number_bytes_);
    device->copy(values, zeros.data(), std::ssize(zeros));
    device->wait();
  }

 private:
  Compute compute_;
  std::size_t number_bytes_;
};

Options options_for(const Request& request, int loosenings) {
  const double tightest = tightest_tolerance(request.is_double);
  // Our plan's sign is that of type 1, whose adjoint is type 2.
  const int sign = (request.isign >= 0) == (request.type != 2) ? +1 : -1;
  Options options{.tolerance = std::min(std::ldexp(std::max(request.eps, tightest), loosenings),
                                        loosest_tolerance),
                  .sign = sign,
                  .batch = request.vectors,
                  .compute = request.compute};
  if (request.type == 3) return options;
  options.modes = request.modes;
  options.mode_order = request.fft_order ? ModeOrder::fft : ModeOrder::centered;
  if (request.eps < tightest / 2 && loosenings == 0) {
    // The planner promises no less. With this window and grid, rounding alone is left.
    options.width = request.is_double ? max_width<double> : max_width<float>;
    options.oversampling = 2;
  }
  return options;
}

template <template <typename> class Typed, typename... Arguments>
std::unique_ptr<Method> in_precision(const Request& request, const Arguments&... arguments) {
  if (request.is_double) return std::make_unique<Typed<double>>(arguments...);
  return std::make_unique<Typed<float>>(arguments...);
}

std::unique_ptr<Method> make_method(const Request& request, int loosenings) {
  const Options options = options_for(request, loosenings);
  if (request.type == 3) return in_precision<Type3Method>(request, options);
  if (std::ranges::min(request.modes) == 0) return std::make_unique<NoModes>(request);
  if (request.spread_only) return make_gridder(request, options.tolerance);
  return in_precision<Types1And2>(request, options, request.type);
}

template <typename... Arguments>
void require(bool holds, int status, fmt::format_string<Arguments...> text, Arguments&&... shown) {
  if (!holds) throw Refusal(status, fmt::format(text, std::forward<Arguments>(shown)...));
}

void validate_request(const Request& request) {
  require(request.type >= 1 && request.type <= 3, FINUFFT_ERR_TYPE_NOTVALID,
          "transform type invalid: it is {}, but must be 1, 2 or 3", request.type);
  require(!request.modes.empty() && request.modes.size() <= max_dimensions,
          FINUFFT_ERR_DIM_NOTVALID, "the dimension must be 1, 2 or 3");
  require(request.vectors >= 1, FINUFFT_ERR_NTRANS_NOTVALID, "n_trans is {}; it must be 1 or more",
          request.vectors);
  require(request.type == 3 || std::ranges::min(request.modes) >= 0, FINUFFT_ERR_NDATA_NOTVALID,
          "n_modes holds {}; no size can be negative", std::ranges::min(request.modes));
  require(request.compute.threads >= 0, FINUFFT_ERR_NTHREADS_NOTVALID,
          "nthreads is {}; give 1 or more, or 0 for all cores", request.compute.threads);
  require(request.eps >= absurd_eps || (request.allow_any_eps && !std::isnan(request.eps)),
          FINUFFT_ERR_EPS_TOO_SMALL, "eps tolerance too small to achieve: it is {}", request.eps);
}

Points view_of(const Coordinates& given, const Request& request, const char* name) {
  require(given.count >= 0 && given.count <= most_points, FINUFFT_ERR_NUM_NU_PTS_INVALID,
          "the number of {} is {}", name, given.count);
  const Points view{.axes = given.axes,
                    .count = given.count,
                    .dimensions = static_cast<int>(request.modes.size()),
                    .is_double = request.is_double};
  validate_layout(view, name);
  return view;
}

}  // namespace

Engine::Engine(Request request) : request_(std::move(request)) {
  validate_request(request_);
  method_ = make_method(request_, loosenings_);
}

void Engine::set_points(const Coordinates& points, const Coordinates& targets) {
  const std::scoped_lock lock(mutex_);
  has_points_ = false;
  const Points point_view = view_of(points, request_, "points");
  const Points target_view = request_.type == 3 ? view_of(targets, request_, "targets") : Points{};
  if (loosenings_ > 0 && request_.type == 3) {
    // What type 3 can keep depends on its points.
    method_ = make_method(request_, 0);
    loosenings_ = 0;
  }
  // FINUFFT's eps is an aim, where our tolerance is kept or refused.
  for (;;) {
    try {
      method_->set_points(point_view, target_view);
      break;
    } catch (const CoordinateError&) {
      throw;
    } catch (const InputError&) {
      if (loosenings_ == most_loosenings) throw;
      method_ = make_method(request_, ++loosenings_);
    }
  }
  point_count_ = points.count;
  result_count_ = request_.type == 3 ? targets.count : checked_product(request_.modes, "the modes");
  has_points_ = true;
}

void Engine::set_stream(void* stream) {
  const std::scoped_lock lock(mutex_);
  method_->set_stream(stream);
  request_.compute.stream = stream;
}

void Engine::execute(void* values, void* results, bool adjoint) {
  const std::scoped_lock lock(mutex_);
  if (!has_points_) throw InputError("the plan has no points; call setpts first");
  const std::int64_t value_count = checked_product({request_.vectors, point_count_}, "c");
  const std::int64_t result_count = checked_product({request_.vectors, result_count_}, "f");
  if (values == nullptr && value_count > 0) throw InputError("c is a null pointer");
  if (results == nullptr && result_count > 0) throw InputError("f is a null pointer");
  method_->run((request_.type != 2) != adjoint, values, value_count, results, result_count);
}

}  // namespace nufft::finufft
