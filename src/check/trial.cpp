#include "check/trial.hpp"

#include <algorithm>

#include "core/noise.hpp"
#include "core/stopwatch.hpp"

namespace nufft::check {

namespace {

std::unique_ptr<run::OperatorRunner> make_runner(const run::Task& task, Device& device,
                                                 const run::Setting& setting,
                                                 const run::Piece& piece) {
  auto runner = std::make_unique<run::OperatorRunner>(task, device, setting);
  run::Outcome unused;
  runner->set_geometry(task, piece, task.read_geometry(piece, nullptr), unused);
  return runner;
}

template <typename Real>
Computed compute_as(const Subject& subject, Device& device, double disturbance) {
  using Complex = std::complex<Real>;
  const run::Task& task = subject.task;
  const std::int64_t length = subject.part.outputs.count;
  Computed computed{Numbers(subject.part.items.count * length), {}, {}};
  run::OperatorRunner runner(task, device, subject.schedule.setting);
  Buffer<Complex> input(device), output(device);
  std::vector<Complex> staged;
  for (const run::Piece& piece : subject.pieces()) {
    input.resize(task.info().value_count(piece));
    staged.resize(device.is_gpu() ? input.size() : 0);
    const std::span<Complex> values = device.is_gpu() ? std::span(staged) : input.span();
    task.read_values(piece, values.data());
    Noise noise(5);
    for (Complex& value : values.first(disturbance > 0 ? values.size() : 0))
      value *= Complex(1.0 + disturbance * noise.complex());
    if (device.is_gpu()) input.upload(staged);
    auto geometry = task.read_geometry(piece, nullptr);
    output.resize(piece.items.count * piece.outputs.count);

    const Stopwatch setup;
    run::Outcome saved_beside;
    runner.set_geometry(task, piece, std::move(geometry), saved_beside);
    runner.prepare(piece);
    device.wait();
    computed.timing.setup_seconds += setup.seconds();
    computed.timing.compute_seconds +=
        device.time([&] { runner.compute(piece, input.data(), output.data(), computed.outcome); });

    if (device.is_gpu()) staged = output.download();
    const Complex* sums = device.is_gpu() ? staged.data() : output.data();
    for (std::int64_t item = 0; item < piece.items.count; ++item) {
      std::complex<double>* totals = &computed.numbers[item * length + piece.outputs.first];
      for (std::int64_t index = 0; index < piece.outputs.count; ++index) totals[index] += *sums++;
    }
  }
  return computed;
}

}  // namespace

std::vector<run::Piece> Subject::pieces() const {
  const run::Schedule own{.total = {part.items.count, part.terms.count, part.outputs.count},
                          .piece = schedule.piece};
  std::vector<run::Piece> all;
  for (std::int64_t index = 0; index < own.count(); ++index)
    all.emplace_back(own.at(index)).items = part.items;
  return all;
}

std::unique_ptr<run::OperatorRunner> Subject::runner_for(Device& device,
                                                         const run::Piece& piece) const {
  return make_runner(task, device, schedule.setting, piece);
}

Numbers Subject::read_values(const run::Piece& piece) const {
  Numbers values(task.info().value_count(piece));
  task.read_values(piece, values.data());
  return values;
}

Computed compute(const Subject& subject, Device& device, double disturbance) {
  return with_precision(subject.task.info().is_double, [&]<typename Real>(Real) {
    return compute_as<Real>(subject, device, disturbance);
  });
}

Numbers exact_result(const Subject& subject, const Indices& chosen) {
  // An operator that would sum directly has nothing to set up.
  run::Setting setting = subject.schedule.setting;
  setting.direct = true;
  setting.device_bytes = 0x1p60;
  const std::int64_t items = subject.part.items.count;
  Numbers totals(items * chosen.size());
  for (const run::Piece& piece : subject.pieces()) {
    Indices own, places;
    for (std::int64_t place = 0; place < std::ssize(chosen); ++place) {
      if (chosen[place] < piece.outputs.first || chosen[place] >= piece.outputs.end()) continue;
      own.push_back(chosen[place] - piece.outputs.first);
      places.push_back(place);
    }
    if (own.empty()) continue;
    const Numbers sums =
        make_runner(subject.task, *subject.backends.cpu.device, setting, piece)
            ->piece_operator()
            .exact(subject.task.info().direction, subject.read_values(piece), items, own);
    for (std::size_t index = 0; index < sums.size(); ++index)
      totals[index / own.size() * chosen.size() + places[index % own.size()]] += sums[index];
  }
  return totals;
}

}  // namespace nufft::check
