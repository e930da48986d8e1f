#include "fields/sar/library/autofocus.hpp"

#include <algorithm>
#include <numbers>

#include "fields/sar/library/autofocus_steps.hpp"

namespace nufft::sar {
namespace {

constexpr double turn = 2 * std::numbers::pi;

/// Radians for each pulse, beyond what it has already.
using Phases = std::vector<double>;

/// The sharpness of the image as a function of the phases.
template <typename Real>
class Sharpness {
 public:
  Sharpness(Imager<Real>& imager, std::span<const Pulse> pulses, std::int64_t part_pulses,
            const PulseReader<Real>& read)
      : imager_(imager),
        pulses_(pulses),
        part_pulses_(part_pulses),
        read_(read),
        work_(imager.device()),
        image_(imager.device(), imager.pixel_count()),
        echoes_(imager.device(), std::min(part_pulses, std::ssize(pulses)) * imager.tone_count()),
        sums_(imager.device()) {}

  double at(const Phases& phases) {
    imager_.device().zero(image_.data(), image_.bytes());
    for_each_part(phases, [&](std::int64_t, std::int64_t count, const std::complex<Real>* values) {
      imager_.add(0, count, values, image_.data());
    });
    sums_.resize(1);
    work_.reduce(1, image_.size(), SumSquaredIntensities<Real>{{}, image_.data(), sums_.data()});
    return sums_.download().front();
  }

  /// Turns each pulse into line with the weighted image of the last `at`, which gave `sharpness`.
  Phases improve(Phases phases, double sharpness) {
    work_.apply(1, image_.size(),
                WeighByIntensity<Real>{image_.data(), std::pow(sharpness, -0.75)});
    for_each_part(
        phases, [&](std::int64_t first, std::int64_t count, const std::complex<Real>* values) {
          imager_.project(0, count, image_.data(), echoes_.data());
          sums_.resize(2 * count);
          work_.reduce(2 * count, imager_.tone_count(),
                       CorrelatePulses<Real>{
                           {}, echoes_.data(), values, imager_.tone_count(), sums_.data()});
          const std::vector<double> products = sums_.download();
          for (std::int64_t pulse = 0; pulse < count; ++pulse) {
            if (pulses_[first + pulse].amplitude == 0) continue;
            phases[first + pulse] -= std::atan2(products[2 * pulse + 1], products[2 * pulse]);
          }
        });
    return phases;
  }

 private:
  template <typename Work>
  void for_each_part(const Phases& phases, const Work& work) {
    for (std::int64_t first = 0; first < std::ssize(pulses_); first += part_pulses_) {
      const std::int64_t count = std::min(part_pulses_, std::ssize(pulses_) - first);
      std::vector<Pulse> part(pulses_.begin() + first, pulses_.begin() + first + count);
      for (std::int64_t pulse = 0; pulse < count; ++pulse)
        part[pulse].turns += phases[first + pulse] / turn;
      imager_.set_pulses(part);
      work(first, count, read_(first, count));
    }
  }

  Imager<Real>& imager_;
  std::span<const Pulse> pulses_;
  std::int64_t part_pulses_;
  const PulseReader<Real>& read_;
  VectorWork work_;
  Buffer<std::complex<Real>> image_, echoes_;
  Buffer<double> sums_;
};

/// Goes uphill until the sharpness hardly grows.
template <typename Real>
Phases climb(Sharpness<Real>& sharpness, Phases phases) {
  // From random phases the first steps gain little, too.
  constexpr int least_steps = 8, most_steps = 60;
  constexpr double least_gain = 1e-4;
  Phases before = phases;
  double last = 0;
  for (int step = 0, streak = 0; step < most_steps; ++step) {
    Phases ahead = phases;
    for (std::size_t pulse = 0; pulse < ahead.size(); ++pulse) {
      ahead[pulse] += std::remainder(phases[pulse] - before[pulse], turn) * streak / (streak + 3);
    }
    const double value = sharpness.at(ahead);
    if (!(value > 0 && std::isfinite(value))) break;
    before = phases;
    if (value < last && streak > 0) {
      streak = 0;  // Momentum has gone too far.
      continue;
    }
    phases = sharpness.improve(std::move(ahead), value);
    ++streak;
    if (step >= least_steps && value < last * (1 + least_gain)) break;
    last = value;
  }
  return phases;
}

/// The angle through which the line of sight has turned at each pulse, in mean steps.
std::vector<double> sight_steps(std::span<const Pulse> pulses) {
  std::vector<double> steps;
  std::optional<Vector3> before;
  double angle = 0;
  for (const Pulse& pulse : pulses) {
    if (pulse.amplitude != 0) {
      const auto direction = [](const Antenna& antenna) {
        return antenna.offset * (1 / std::max(antenna.range, 1e-30));
      };
      const Vector3 sight = direction(pulse.antennas[0]) + direction(pulse.antennas[1]);
      angle += length(sight - before.value_or(sight));
      before = sight;
    }
    steps.push_back(angle);
  }
  for (double& step : steps) step *= angle > 0 ? static_cast<double>(steps.size() - 1) / angle : 0;
  return steps;
}

Phases with_ramp(Phases phases, std::span<const double> steps, double slope) {
  for (std::size_t pulse = 0; pulse < phases.size(); ++pulse) phases[pulse] += slope * steps[pulse];
  return phases;
}

/// The mean of exp(i (the next phase - this one)), over pulses that are not skipped.
std::complex<double> mean_change(const Phases& phases, std::span<const Pulse> pulses) {
  std::complex<double> sum;
  double count = 0;
  for (std::size_t pulse = 1; pulse < phases.size(); ++pulse) {
    if (pulses[pulse].amplitude == 0 || pulses[pulse - 1].amplitude == 0) continue;
    sum += std::polar(1.0, phases[pulse] - phases[pulse - 1]);
    ++count;
  }
  return sum / std::max(count, 1.0);
}

/// An image in the wrong place is blurred, since its echoes walk through range. This tries places
/// all across the unambiguous width, and closes in on the sharpest.
template <typename Real>
double sharpest_slope(Sharpness<Real>& sharpness, const Phases& phases,
                      std::span<const double> steps) {
  constexpr int places = 64;
  std::pair best{sharpness.at(phases), 0.0};
  const auto consider = [&](double slope) {
    best = std::max(best, {sharpness.at(with_ramp(phases, steps, slope)), slope});
  };
  for (int place = 1; place < places; ++place)
    consider(std::remainder(turn * place / places, turn));
  for (std::int64_t finer = 2 * std::int64_t{places}; finer < std::ssize(phases); finer *= 2) {
    const double middle = best.second;
    for (const double sign : {-1, 1}) consider(middle + sign * turn / static_cast<double>(finer));
  }
  return best.second;
}

}  // namespace

template <typename Real>
std::vector<double> find_phase_correction(Imager<Real>& imager, std::span<const Pulse> pulses,
                                          std::int64_t part_pulses, const PulseReader<Real>& read) {
  // A smooth error is taken to have no mean slope, so that the image stays where navigation put it.
  // One that is unrelated from pulse to pulse leaves no such clue, and only sharpness can tell.
  constexpr double smooth = 0.9, unrelated = 0.3;
  Sharpness<Real> sharpness(imager, pulses, part_pulses, read);
  const std::vector<double> steps = sight_steps(pulses);
  Phases phases = climb(sharpness, Phases(pulses.size()));
  if (const std::complex<double> change = mean_change(phases, pulses); std::abs(change) > smooth) {
    phases = climb(sharpness, with_ramp(phases, steps, -std::arg(change)));
  } else if (std::abs(change) < unrelated) {
    for (int round = 0; round < 2; ++round) {
      const double slope = sharpest_slope(sharpness, phases, steps);
      phases = climb(sharpness, with_ramp(phases, steps, slope));
      if (std::fabs(slope) < 0.05) break;
    }
  }
  for (std::size_t pulse = 0; pulse < phases.size(); ++pulse) {
    phases[pulse] = pulses[pulse].amplitude == 0
                        ? 0
                        : std::remainder(phases[pulse] + turn * pulses[pulse].turns, turn);
  }
  return phases;
}

template std::vector<double> find_phase_correction(Imager<float>&, std::span<const Pulse>,
                                                   std::int64_t, const PulseReader<float>&);
template std::vector<double> find_phase_correction(Imager<double>&, std::span<const Pulse>,
                                                   std::int64_t, const PulseReader<double>&);

}  // namespace nufft::sar
