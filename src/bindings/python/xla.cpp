// The handler that XLA calls for kbnufft.jax, with no Python in between.
//
// A call's one attribute is the bytes of a `Job`, so a compiled program holds all that it needs and
// may be cached on disk. Its arguments are the source [sets, batch, ...], the points [sets, count,
// dimensions] and, for type 3, the targets.

#include <deque>
#include <mutex>
#include <string>

#include "bindings/c/options.hpp"
#include "bindings/python/calls.hpp"
#include "bindings/python/settings.hpp"
#include "bindings/python/xla_abi.hpp"
#include "nufft/density.hpp"
#include "nufft/type3.hpp"

namespace nufft::python {
namespace {

struct Job {
  nufft_options options;
  std::int64_t type;  ///< 1, 2 or 3; -3 for type 3's adjoint; 0 for the points' density weights.
};

/// Keeps the last few small plans, so that a loop does not plan at every step. XLA's arrays have no
/// identity, so the points are set anew at each call. A plan in use is not on the shelf.
template <typename AnyPlan>
class Shelf {
 public:
  /// Never destroyed, since XLA's threads may outlive the statics.
  static Shelf& instance() {
    static auto* const shelf = new Shelf;
    return *shelf;
  }

  AnyPlan take(const std::string& key, const Options& options) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(plans_, key, &Entry::first);
    if (found == plans_.end()) {
      lock.unlock();
      return AnyPlan(options);
    }
    AnyPlan plan = std::move(found->second);
    plans_.erase(found);
    return plan;
  }

  void keep(const std::string& key, AnyPlan plan) {
    if (plan.info().memory_bytes > most_bytes) return;
    const std::scoped_lock lock(mutex_);
    if (plans_.size() == most_plans) plans_.pop_front();
    plans_.emplace_back(key, std::move(plan));
  }

 private:
  using Entry = std::pair<std::string, AnyPlan>;
  static constexpr std::size_t most_plans = 4;
  static constexpr std::int64_t most_bytes = std::int64_t{256} << 20;

  std::mutex mutex_;
  std::deque<Entry> plans_;
};

template <typename T>
std::span<T> all_of(const xla::Buffer& buffer) {
  const std::span<const std::int64_t> shape(buffer.shape, buffer.rank);
  return {static_cast<T*>(buffer.data),
          static_cast<std::size_t>(checked_product(shape, "an array"))};
}

/// The part of an array that belongs to one point set.
template <typename T>
std::span<T> of_set(std::span<T> all, std::int64_t set, std::int64_t sets) {
  const std::size_t size = all.size() / sets;
  return all.subspan(set * size, size);
}

Points points_in(const xla::Buffer& buffer, std::int64_t first_set, std::int64_t sets) {
  const std::int64_t count = buffer.shape[1];
  const auto dimensions = static_cast<int>(buffer.shape[2]);
  const auto view = [&](auto all) {
    return Points::interleaved(all.data() + first_set * count * dimensions, count, dimensions,
                               sets);
  };
  return buffer.type == xla::DataType::float64 ? view(all_of<const double>(buffer))
                                               : view(all_of<const float>(buffer));
}

template <typename Real>
void run(const Job& job, const xla::CallFrame& frame) {
  using Complex = std::complex<Real>;
  Options options = c::to_cpp(job.options);
  const std::span arguments(frame.arguments.items, frame.arguments.size);
  const xla::Buffer& result = *frame.results.items[0];
  const std::int64_t sets = result.shape[0];
  if (all_of<Real>(result).empty()) return;
  if (job.type == 0) {
    return estimate_density_weights(options, points_in(*arguments[0], 0, sets),
                                    all_of<Real>(result));
  }
  const auto source = all_of<const Complex>(*arguments[0]);
  const auto out = all_of<Complex>(result);
  const std::string key(reinterpret_cast<const char*>(&job.options), sizeof job.options);
  if (std::abs(job.type) == 3) {
    options.modes.clear();
    auto& shelf = Shelf<Type3Plan<Real>>::instance();
    Type3Plan<Real> plan = shelf.take(key, options);
    for (std::int64_t set = 0; set < sets; ++set) {
      plan.set_points(points_in(*arguments[1], set, 1), points_in(*arguments[2], set, 1));
      const auto from = of_set(source, set, sets);
      const auto to = of_set(out, set, sets);
      job.type > 0 ? plan.execute(from, to) : plan.execute_adjoint(from, to);
    }
    return shelf.keep(key, std::move(plan));
  }
  auto& shelf = Shelf<Plan<Real>>::instance();
  Plan<Real> plan = shelf.take(key, options);
  plan.set_points(points_in(*arguments[1], 0, sets));
  job.type == 1 ? plan.type1(source, out) : plan.type2(source, out);
  shelf.keep(key, std::move(plan));
}

xla::Error* error_of(const xla::CallFrame& frame, nufft_status status) {
  if (status == NUFFT_OK) return nullptr;
  xla::CreateError error{{sizeof error, nullptr},
                         nufft_last_error(),
                         status == NUFFT_INPUT_ERROR      ? xla::ErrorCode::invalid_argument
                         : status == NUFFT_RESOURCE_ERROR ? xla::ErrorCode::resource_exhausted
                                                          : xla::ErrorCode::internal};
  return frame.api->create_error(&error);
}

/// XLA first calls a handler to ask which version of the interface it speaks.
bool answer_version(const xla::CallFrame& frame) {
  xla::Extension* extension = frame.header.extensions;
  if (extension == nullptr || extension->type != xla::metadata_extension) return false;
  xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(extension)->metadata;
  constexpr int newest_minor = 6;
  metadata.version = {
      {sizeof(xla::Version), nullptr}, 0, std::min(frame.api->version.minor, newest_minor)};
  metadata.traits = 0;
  return true;
}

template <bool OnGpu>
xla::Error* handle(xla::CallFrame* frame) {
  if (answer_version(*frame)) return nullptr;
  xla::Query<void*> stream{{sizeof stream, nullptr}, frame->context, nullptr};
  xla::Query<std::int32_t> device{{sizeof device, nullptr}, frame->context, 0};
  if constexpr (OnGpu) {
    if (xla::Error* error = frame->api->get_stream(&stream)) return error;
    if (xla::Error* error = frame->api->get_device(&device)) return error;
  }
  return error_of(*frame, c::guarded([&] {
    const auto& bytes = *static_cast<const xla::ArrayAttribute*>(frame->attributes.items[0]);
    Job job;
    if (bytes.size != sizeof job) {
      throw InputError("this program was compiled with another version of kbnufft");
    }
    std::memcpy(&job, bytes.data, sizeof job);
    nufft_options& options = job.options;
    if (OnGpu && options.backend != NUFFT_AUTO && options.backend != NUFFT_GPU) {
      throw InputError("the arrays are on a GPU, but the backend is not");
    }
    if (options.backend == NUFFT_AUTO) options.backend = OnGpu ? NUFFT_GPU : NUFFT_CPU;
    if (OnGpu) options.device = device.answer;
    options.stream = stream.answer;
    c::is_double(options.precision) ? run<double>(job, *frame) : run<float>(job, *frame);
  }));
}

nb::bytes pack_job(nb::dict given, int type, int dimensions, bool is_double) {
  Job job;
  std::memset(&job, 0, sizeof job);
  job.options = c::to_c(take_all_options(given, nullptr), dimensions,
                        is_double ? NUFFT_DOUBLE : NUFFT_SINGLE);
  job.type = type;
  return nb::bytes(&job, sizeof job);
}

}  // namespace

void define_xla(nb::module_& module) {
  module.def("pack_xla_job", pack_job);
  module.def("xla_handler", [](bool on_gpu) {
    return nb::capsule(reinterpret_cast<void*>(on_gpu ? handle<true> : handle<false>));
  });
}

}  // namespace nufft::python
