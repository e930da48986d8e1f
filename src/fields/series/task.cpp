// The task periodogram. Its items are the light curves, its terms their points, padded to the
// longest curve, and its outputs the frequencies or each curve's highest peaks.

#include "fields/series/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/transform_keys.hpp"
#include "core/noise.hpp"
#include "fields/series/library/search_team.hpp"
#include "io/hdf5_writer.hpp"
#include "operator/precision.hpp"

namespace nufft::series {
namespace {

using run::Piece;

struct SearchKeys {
  std::optional<FrequencyGrid> frequency{};
  double min_period = 0, max_period = 0, oversampling = 10;
  std::int64_t peaks = 1;
  bool keeps_power = true;
  Accuracy accuracy{};
};

/// The curves of a piece, without their values.
struct PieceCurves : run::Geometry {
  std::span<const double> times, errors;
  std::vector<std::int64_t> offsets;
};

/// Lets the runner and the consistency check take the periodogram as they take an operator's
/// adjoint, from values to a result, beside its exact form. It is not linear, and has no other
/// direction.
template <typename Real>
class PowerMap final : public Operator {
 public:
  PowerMap(Device& device, const PeriodogramOptions& options, std::int64_t longest,
           const SearchKeys& keys)
      : Operator(device, sizeof(Real) == 8),
        options_(options),
        longest_(longest),
        keys_(keys),
        search_(device, options) {}

  void set_curves(const PieceCurves& curves) { curves_ = &curves; }
  /// Of the last call: [curves, peaks].
  [[nodiscard]] const std::vector<Peak>& peaks() const { return peaks_; }

  [[nodiscard]] std::int64_t rows() const override { return longest_; }
  [[nodiscard]] std::int64_t columns() const override {
    return keys_.keeps_power ? options_.frequency.count : keys_.peaks;
  }
  void forward(ConstVectors /*input*/, Vectors /*output*/, std::int64_t /*count*/) override {
    throw std::logic_error("a periodogram has no forward map");
  }

  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override {
    std::vector<std::complex<Real>> numbers(count * longest_);
    device().copy(numbers.data(), input.data(), std::ssize(numbers) * complex_bytes());
    device().zero(output.data(), count * columns() * complex_bytes());
    device().wait();
    const std::vector<double> values = unpadded<Real>(numbers);
    Real* power = keys_.keeps_power ? static_cast<Real*>(output.data()) : nullptr;
    peaks_ = search_.run(with_values(values), power, 2, keys_.peaks);
    if (keys_.keeps_power) return;
    numbers.clear();
    for (const Peak& peak : peaks_) numbers.emplace_back(static_cast<Real>(peak.power));
    device().copy(output.data(), numbers.data(), std::ssize(numbers) * complex_bytes());
    device().wait();
  }

 private:
  template <typename Value>
  [[nodiscard]] std::vector<double> unpadded(std::span<const std::complex<Value>> padded) const {
    std::vector<double> values;
    for (std::size_t curve = 0; curve + 1 < curves_->offsets.size(); ++curve) {
      const std::int64_t length = curves_->offsets[curve + 1] - curves_->offsets[curve];
      for (const auto value : padded.subspan(curve * longest_, length))
        values.push_back(value.real());
    }
    return values;
  }
  [[nodiscard]] LightCurves with_values(std::span<const double> values) const {
    return {curves_->times, values, curves_->errors, curves_->offsets};
  }

  [[nodiscard]] Numbers exact_sum(Direction /*direction*/,
                                  std::span<const std::complex<double>> input, std::int64_t count,
                                  const Indices& chosen) const override {
    const std::vector<double> values = unpadded(input);
    PeriodogramOptions direct = options_;
    direct.compute = {.backend = Backend::direct};
    const std::vector<Peak> peaks =
        keys_.keeps_power ? std::vector<Peak>{}
                          : Periodogram<double>(direct).peaks(with_values(values), keys_.peaks);
    Numbers powers;
    for (std::int64_t index = 0; index < count; ++index) {
      const Curve curve = curve_at(with_values(values), index);
      std::vector<Epoch> epochs(curve.size());
      fill_epochs(curve, options_.frequency, epochs);
      for (const std::int64_t output : chosen) {
        powers.emplace_back(keys_.keeps_power ? fit_exactly(epochs.data(), curve.size(), output)
                                              : peaks[index * keys_.peaks + output].power);
      }
    }
    return powers;
  }

  PeriodogramOptions options_;
  std::int64_t longest_;
  SearchKeys keys_;
  SearchTeam<Real> search_;
  const PieceCurves* curves_ = nullptr;
  std::vector<Peak> peaks_;
};

class PeriodogramTask final : public run::Task {
 public:
  PeriodogramTask(Catalogue catalogue, const SearchKeys& keys)
      : catalogue_(std::move(catalogue)), keys_(keys) {
    const LightCurves curves = catalogue_.curves();
    double span = 0;
    for (std::int64_t index = 0; index < curve_count(curves); ++index)
      span = std::max(span, span_of(curve_at(curves, index)));
    info_.terms = longest_curve(curves);
    options_.frequency = keys.frequency ? *keys.frequency
                                        : grid_for_periods(span, keys.min_period, keys.max_period,
                                                           keys.oversampling);
    options_.tolerance = info_.tolerance = keys.accuracy.tolerance;
    // The values are centred and scaled in double, so their own precision does not matter.
    info_.is_double =
        keys.accuracy.is_double(true, [&] { return single_suffices(info_.tolerance); });
    validate(options_, info_.is_double);
    validate(curves, options_.frequency);
    info_.batch_shape = catalogue_.shape;
    info_.output_shape = {keys.keeps_power ? grid().count : keys.peaks};
    info_.is_real = info_.geometry_per_item = true;
    Shape peaks = catalogue_.shape;
    peaks.push_back(keys.peaks);
    info_.extras = {{"/best_frequency", catalogue_.shape},
                    {"/peak_frequency", peaks},
                    {"/peak_power", peaks},
                    {"/false_alarm", peaks}};
    describe(span);
  }

  [[nodiscard]] const run::TaskInfo& info() const override { return info_; }

  [[nodiscard]] run::Method plan(const run::Setting& setting) const override {
    const SearchDesign design =
        design_search(options_, info_.is_double, info_.terms, setting.hardware);
    const GridAxis& axis = design.grid.axes[0];
    return {.gridding = !setting.direct,
            .width = design.grid.width,
            .fine_grid = {axis.cells},
            .oversampling = {axis.oversampling()},
            .beta = {axis.beta},
            .predicted_error = design.sum_error,
            .device_bytes = team_bytes(options_, info_.is_double, info_.terms, setting.hardware),
            .geometry_bytes =
                24 * static_cast<double>(setting.piece.items * (info_.terms + 3 * keys_.peaks))};
  }

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const Piece& piece, const run::Geometry* /*previous*/) const override {
    auto curves = std::make_shared<PieceCurves>();
    const std::int64_t first = catalogue_.offsets[piece.items.first];
    for (std::int64_t index = piece.items.first; index <= piece.items.end(); ++index)
      curves->offsets.push_back(catalogue_.offsets[index] - first);
    curves->times = std::span(catalogue_.times).subspan(first, curves->offsets.back());
    if (!catalogue_.errors.empty())
      curves->errors = std::span(catalogue_.errors).subspan(first, curves->offsets.back());
    return curves;
  }

  void read_values(const Piece& piece, Vectors values) const override {
    with_precision(values.is_double(), [&]<typename Real>(Real) {
      std::vector<double> deviations;
      for (std::int64_t item = 0; item < piece.items.count; ++item) {
        const Curve curve = curve_at(catalogue_.curves(), piece.items.first + item);
        deviations.assign(info_.terms, 0);
        standardise(curve, std::span(deviations).first(curve.size()));
        std::ranges::transform(deviations, values.as<Real>() + item * info_.terms,
                               [](double deviation) { return static_cast<Real>(deviation); });
      }
    });
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(
      Device& device, const run::Setting& setting) const override {
    PeriodogramOptions options = options_;
    if (setting.direct) options.compute.backend = Backend::direct;
    return make_in_precision<PowerMap>(info_.is_double, device, options, info_.terms, keys_);
  }
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* /*previous*/) const override {
    visit_as<PowerMap>(
        target, [&](auto& map) { map.set_curves(static_cast<const PieceCurves&>(geometry)); });
  }

  void complete_result(Operator& model, const run::Geometry& /*geometry*/, const Piece& piece,
                       Vectors /*result*/, run::Outcome& outcome) const override {
    visit_as<PowerMap>(model, [&](const auto& map) {
      const auto add = [&](const char* name, double Peak::* member, std::int64_t kept) {
        auto& block =
            outcome.extras.emplace_back(run::Outcome::Block{name, piece.items.first * kept, {}});
        for (std::int64_t index = 0; index < std::ssize(map.peaks()); ++index) {
          if (index % keys_.peaks < kept) block.numbers.push_back(map.peaks()[index].*member);
        }
      };
      add("/best_frequency", &Peak::frequency, 1);
      add("/peak_frequency", &Peak::frequency, keys_.peaks);
      add("/peak_power", &Peak::power, keys_.peaks);
      add("/false_alarm", &Peak::false_alarm, keys_.peaks);
    });
  }

  void add_datasets(const std::filesystem::path& file) const override {
    io::Hdf5Writer writer(file, false);
    if (keys_.keeps_power) {
      std::vector<double> frequencies(grid().count);
      for (std::int64_t index = 0; index < grid().count; ++index)
        frequencies[index] = frequency_at(index);
      writer.write(io::NamedArray::of("/frequency", {grid().count}, frequencies));
    }
    if (!catalogue_.names.empty()) writer.write("/id", catalogue_.names);
    writer.close();
  }

  [[nodiscard]] std::vector<std::string> findings(const io::DatasetPath& result) const override {
    constexpr std::int64_t most_listed = 5;
    const auto read = [&](const char* name) {
      return io::open_array({result.file, name})->read_all<double>();
    };
    const std::int64_t curves = curve_count(catalogue_.curves());
    if (curves > most_listed) return {};
    const std::vector<double> frequencies = read("/peak_frequency");
    const std::vector<double> powers = read("/peak_power");
    const std::vector<double> chances = read("/false_alarm");
    std::vector<std::string> lines;
    for (std::int64_t curve = 0; curve < curves; ++curve) {
      const std::int64_t best = curve * keys_.peaks;
      const std::string name = curves == 1                ? ""
                               : catalogue_.names.empty() ? fmt::format("curve {}: ", curve)
                                                          : catalogue_.names[curve] + ": ";
      lines.push_back(
          name + (std::isnan(frequencies[best])
                      ? "no peak"
                      : fmt::format("period {:.7g}, power {:.3f}, false-alarm probability {:.2g}",
                                    1 / frequencies[best], powers[best], chances[best])));
    }
    return lines;
  }

  [[nodiscard]] std::optional<io::Picture<std::uint8_t>> draw(
      const io::DatasetPath& result) const override {
    std::vector<float> power(grid().count);
    if (keys_.keeps_power) {
      Shape count(catalogue_.shape.size(), 1);
      count.push_back(grid().count);
      io::open_array(result)->read(Shape(count.size(), 0), count, std::span(power));
    } else {
      const auto [times, values, errors] = curve_at(catalogue_.curves(), 0);
      Periodogram<float>({.frequency = grid(), .compute = {.backend = Backend::cpu}})
          .power({times, values, errors}, power);
    }
    return draw_periodogram(catalogue_, grid(), power);
  }

 private:
  [[nodiscard]] const FrequencyGrid& grid() const { return options_.frequency; }
  [[nodiscard]] double frequency_at(std::int64_t index) const {
    return grid().start + static_cast<double>(index) * grid().step;
  }

  void describe(double span) {
    const double highest = frequency_at(grid().count - 1);
    if (keys_.keeps_power)
      info_.axes = {{"frequency", "cycles per unit of time", grid().start, grid().step}};
    info_.description =
        fmt::format("{} points to {} frequencies", catalogue_.times.size(), grid().count);
    info_.advice_on_memory = "search fewer frequencies";
    info_.files = catalogue_.files;
    info_.notes = catalogue_.notes;
    info_.notes.push_back(
        fmt::format("frequencies {:.6g} to {:.6g} in steps of {:.4g}: periods {:.6g} to {:.6g}",
                    grid().start, highest, grid().step, 1 / highest, 1 / grid().start));
    info_.warnings = catalogue_.warnings;
    if (grid().count > 1 && grid().step * span > 1) {
      info_.warnings.push_back(fmt::format(
          "the times span {:.4g}, so a peak is about {:.3g} wide, and steps of {:g} can miss it",
          span, 1 / span, grid().step));
    }
  }

  Catalogue catalogue_;
  SearchKeys keys_;
  PeriodogramOptions options_;
  run::TaskInfo info_;
};

double read_positive(Config& config, const std::string& key, std::optional<double> fallback = {}) {
  const double number = config.number(key, fallback);
  if (number <= 0) config.fail(key, "must be above 0");
  return number;
}

void read_range(Config& config, SearchKeys& keys) {
  const bool has_grid = config.has("periodogram.frequency");
  if (has_grid == config.has("periodogram.min_period")) {
    config.fail("periodogram.min_period",
                has_grid ? "stands in place of periodogram.frequency; give only one of them"
                         : "or periodogram.frequency = { start, step, count } is required, since "
                           "uneven times have no Nyquist limit");
  }
  if (has_grid) {
    keys.frequency = {config.number("periodogram.frequency.start"),
                      read_positive(config, "periodogram.frequency.step"),
                      config.integer("periodogram.frequency.count", 1, max_frequencies)};
    if (keys.frequency->start < 0)
      config.fail("periodogram.frequency.start", "must not be negative");
    return;
  }
  keys.min_period = read_positive(config, "periodogram.min_period");
  keys.oversampling = read_positive(config, "periodogram.oversampling", keys.oversampling);
  if (!config.has("periodogram.max_period")) return;
  keys.max_period = config.number("periodogram.max_period");
  if (keys.max_period <= keys.min_period)
    config.fail("periodogram.max_period", "must be above periodogram.min_period");
}

run::TaskOpener read_periodogram(Config& config) {
  if (config.text("output.combine", "none") != "none")
    config.fail("output.combine", "does not apply to periodograms");
  const CatalogueKeys input = CatalogueKeys::read(config);
  SearchKeys keys{
      .peaks = config.integer("periodogram.peaks", 1, max_peaks, 1),
      .keeps_power = config.choice<bool>("periodogram.keep", {{"power", true}, {"peaks", false}}),
      .accuracy = Accuracy::read(config)};
  read_range(config, keys);
  return [input, keys](std::span<const InputFile> files) {
    return std::make_unique<PeriodogramTask>(read_catalogue(input, files), keys);
  };
}

}  // namespace

run::TaskKind periodogram_task() {
  return {
      "periodogram",
      read_periodogram,
      {"input.times", "input.values", "input.errors", "input.id", "input.offsets", "input.missing",
       "periodogram.frequency.start", "periodogram.frequency.step", "periodogram.frequency.count",
       "periodogram.min_period", "periodogram.max_period", "periodogram.oversampling",
       "periodogram.peaks", "periodogram.keep", "transform.tolerance", "transform.precision"}};
}

void self_test(const check::CheckCase& check_case) {
  Catalogue catalogue{.shape = {3}};
  Noise noise(31);
  for (const int points : {40, 7, 90}) {
    for (int point = 0; point < points; ++point) {
      catalogue.times.push_back(2459000 + 50 * noise.real());
      catalogue.values.push_back(17 + std::sin(9 * catalogue.times.back()) + noise.real());
      catalogue.errors.push_back(1 + 0.5 * noise.real());
    }
    catalogue.offsets.push_back(std::ssize(catalogue.times));
  }
  for (const double tolerance : {1e-2, 1e-4, 1e-10}) {
    check_case("periodogram", "periodogram",
               PeriodogramTask(catalogue, {.frequency = FrequencyGrid{0, 1e-3, 5000},
                                           .accuracy = {tolerance}}));
  }
}

}  // namespace nufft::series
