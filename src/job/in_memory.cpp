#include "job/in_memory.hpp"

#include "backend/buffer.hpp"
#include "job/stopwatch.hpp"

namespace nufft::job {
namespace {

template <typename Real>
PieceResult compute(const Task& task, Device& device, const Setting& setting, const Piece& piece) {
  using Complex = std::complex<Real>;
  PieceResult result{.numbers = {}, .outcome = {}, .method = task.plan(setting)};
  const std::int64_t values = checked_product(
      {piece.items.count, piece.terms.count, task.layout().values_per_term}, "the values");
  Buffer<Complex> input(device, values);
  std::vector<Complex> staged(device.is_gpu() ? values : 0);
  task.read_values(piece, device.is_gpu() ? staged.data() : input.data());
  if (device.is_gpu()) input.upload(staged);
  const auto geometry = task.read_geometry(piece, nullptr);
  const Buffer<Complex> output(
      device, checked_product({piece.items.count, piece.outputs.count}, "the result"));

  const Stopwatch setup;
  const auto worker = task.make_worker(device, setting);
  worker->set_geometry(piece, geometry);
  device.wait();
  result.setup_seconds = setup.seconds();
  result.compute_seconds =
      device.time([&] { result.outcome = worker->compute(piece, input.data(), output.data()); });
  if (device.is_gpu()) staged = output.download();
  const std::span<const Complex> numbers = device.is_gpu() ? std::span(staged) : output.span();
  result.numbers.assign(numbers.begin(), numbers.end());
  return result;
}

}  // namespace

Setting setting_for(const Device& device, const Piece& piece, bool direct) {
  return {.hardware = device.hardware(),
          .direct = direct,
          .piece = {piece.items.count, piece.terms.count, piece.outputs.count},
          .device_bytes = static_cast<double>(device.free_bytes())};
}

PieceResult compute_in_memory(const Task& task, Device& device, const Setting& setting,
                              const Piece& piece) {
  return task.layout().is_double ? compute<double>(task, device, setting, piece)
                                 : compute<float>(task, device, setting, piece);
}

}  // namespace nufft::job
