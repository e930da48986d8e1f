// UVFITS, as AIPS Memo 117 describes it. Each random group is a row: its parameters hold uvw in
// seconds, and its array the real part, the imaginary part and the weight of every correlation,
// channel and IF. The channels of all IFs make one spectral window here.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fields/radio/formats/readers.hpp"
#include "fields/radio/formats/stokes.hpp"
#include "fields/radio/library/geometry.hpp"
#include "io/fits_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::radio {
namespace {

struct Axis {
  std::int64_t length = 1;
  std::int64_t stride = 0;
  double value = 0;
  double step = 1;
  double reference = 1;

  [[nodiscard]] double at(std::int64_t index) const {
    return value + (static_cast<double>(index + 1) - reference) * step;
  }
};

/// Parameters of one name add up, which is how a number gets more than single precision.
struct Parameter {
  struct Part {
    std::int64_t index;
    double scale, zero;
  };
  std::vector<Part> parts;

  [[nodiscard]] double of(const double* group) const {
    double sum = 0;
    for (const Part& part : parts) sum += group[part.index] * part.scale + part.zero;
    return sum;
  }
  [[nodiscard]] std::int64_t whole(const double* group) const {
    const double number = of(group);
    // The fraction of BASELINE is the subarray, in hundredths.
    return std::fabs(number) < 1e18 ? static_cast<std::int64_t>(std::floor(number + 0.005)) : -1;
  }
  explicit operator bool() const { return !parts.empty(); }
};

SkyPosition position_at(double right_ascension, double declination, double equinox,
                        const std::optional<std::string>& system) {
  std::string frame = system.value_or(equinox < 1984 ? "FK4" : "FK5");
  std::ranges::transform(frame, frame.begin(), [](unsigned char one) { return std::toupper(one); });
  return {right_ascension, declination, frame, equinox};
}

class Uvfits final : public Observation {
 public:
  Uvfits(const std::filesystem::path& path, const ObservationRequest& request) : file_(path) {
    info_.name = path.string();
    info_.files = {path};
    file_.go_to(0);
    info_.rows = count("GCOUNT");
    info_.telescope = file_.text("TELESCOP").value_or("");
    info_.fits_single = file_.number("BITPIX") != -64;
    scale_ = file_.number("BSCALE").value_or(1);
    zero_ = file_.number("BZERO").value_or(0);
    read_axes();
    read_parameters();
    std::vector<std::string> correlations;
    correlations.reserve(stokes_.length);
    for (std::int64_t index = 0; index < stokes_.length; ++index)
      correlations.push_back(
          correlation_from_fits(static_cast<int>(std::lround(stokes_.at(index)))));
    hands_ = choose_hands(request.stokes, correlations, file_.text("POLCONV") == "sum", info_.name);
    choose_target(read_targets(), request);
    read_frequencies();
    file_.go_to(0);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(fmt::format("{} {}", info_.name, problem));
  }

  [[nodiscard]] std::int64_t count(const std::string& key) const {
    const double number = file_.number(key).value_or(-1);
    if (!(number >= 0 && number < 0x1p62)) refuse("has no usable " + key);
    return static_cast<std::int64_t>(number);
  }

  void read_axes() {
    std::map<std::string, Axis> axes;
    for (std::int64_t index = 2, last = count("NAXIS"); index <= last; ++index) {
      const auto key = [&](const char* stem) { return fmt::format("{}{}", stem, index); };
      const std::string type = file_.text(key("CTYPE")).value_or("");
      const Axis axis{count(key("NAXIS")), group_size_, file_.number(key("CRVAL")).value_or(0),
                      file_.number(key("CDELT")).value_or(1),
                      file_.number(key("CRPIX")).value_or(1)};
      const std::string name = type.substr(0, type.find('-'));
      const bool may_be_long =
          name == "COMPLEX" || name == "STOKES" || name == "FREQ" || name == "IF";
      if (axis.length == 0 || (axis.length > 1 && !may_be_long))
        refuse(fmt::format("has {} elements on its axis \"{}\"", axis.length, type));
      axes[name] = axis;
      group_size_ = checked_product({group_size_, axis.length}, "a group");
    }
    for (const char* name : {"COMPLEX", "STOKES", "FREQ"}) {
      if (!axes.contains(name)) refuse(fmt::format("has no axis {}, which UVFITS needs", name));
    }
    parts_ = axes["COMPLEX"];
    stokes_ = axes["STOKES"];
    frequency_ = axes["FREQ"];
    band_ = axes["IF"];
    if (parts_.length < 2) refuse("has no imaginary parts on its axis COMPLEX");
    header_centre_ =
        position_at(axes.contains("RA") ? axes["RA"].value : file_.number("OBSRA").value_or(NAN),
                    axes.contains("DEC") ? axes["DEC"].value : file_.number("OBSDEC").value_or(NAN),
                    file_.number("EQUINOX").value_or(file_.number("EPOCH").value_or(2000)),
                    file_.text("RADESYS"));
  }

  void read_parameters() {
    std::map<std::string, Parameter> named;
    parameter_count_ = count("PCOUNT");
    if (parameter_count_ > 999) refuse("has no usable PCOUNT");
    for (std::int64_t index = 0; index < parameter_count_; ++index) {
      const auto key = [&](const char* stem) { return fmt::format("{}{}", stem, index + 1); };
      const std::string type = file_.text(key("PTYPE")).value_or("");
      if (type.ends_with("NCP")) refuse("has uvw in the NCP projection; convert it to SIN");
      named[type.substr(0, type.find('-'))].parts.push_back(
          {index, file_.number(key("PSCAL")).value_or(1), file_.number(key("PZERO")).value_or(0)});
    }
    for (const char* name : {"UU", "VV", "WW"}) {
      if (!named.contains(name))
        refuse(fmt::format("has no parameter {}, which UVFITS needs", name));
    }
    seconds_ = {named["UU"], named["VV"], named["WW"]};
    antennas_ = {named["ANTENNA1"], named["ANTENNA2"]};
    baseline_ = named["BASELINE"];
    source_ = named["SOURCE"];
    setup_ = named["FREQSEL"];
  }

  /// A column of the current table, with at least this many numbers in each row.
  [[nodiscard]] io::FitsColumn column(const char* name, std::int64_t least = 1) const {
    const auto found = file_.column(name);
    if (found && found->repeat >= least) return *found;
    refuse(fmt::format("has no column \"{}\" with {} number(s) a row in its table {}", name, least,
                       file_.text("EXTNAME").value_or("")));
  }

  [[nodiscard]] std::set<std::int64_t> sources_with_rows() const {
    constexpr std::int64_t step = 1 << 14;
    std::set<std::int64_t> sources;
    std::vector<double> groups;
    for (std::int64_t first = 0; first < info_.rows; first += step) {
      groups.resize(std::min(step, info_.rows - first) * parameter_count_);
      file_.read_groups(first, groups, {});
      for (std::size_t at = 0; at < groups.size(); at += parameter_count_)
        sources.insert(source_.whole(&groups[at]));
    }
    return sources;
  }

  std::vector<Target> read_targets() {
    if (info_.rows == 0) return {};
    const std::string object = file_.text("OBJECT").value_or("");
    const std::optional<std::string> system = file_.text("RADESYS");
    const std::set<std::int64_t> used = source_ ? sources_with_rows() : std::set<std::int64_t>{1};
    if (!source_ || !file_.go_to("AIPS SU")) {
      if (used.size() > 1)
        refuse("has several sources, but no table AIPS SU to say where they are");
      return {{*used.begin(), object, header_centre_}};
    }
    const std::vector<double> numbers = file_.numbers(column("ID. NO."));
    const std::vector<std::string> names = file_.texts(column("SOURCE"));
    const std::vector<double> right_ascensions = file_.numbers(column("RAEPO"));
    const std::vector<double> declinations = file_.numbers(column("DECEPO"));
    const std::vector<double> equinoxes = file_.numbers(column("EPOCH"));
    const auto offsets = file_.column("FREQOFF");
    const std::vector<double> hertz = offsets ? file_.numbers(*offsets) : std::vector<double>{};
    std::vector<Target> targets;
    for (const std::int64_t number : used) {
      const auto row = std::ranges::find(numbers, static_cast<double>(number)) - numbers.begin();
      if (row >= file_.rows())
        refuse(fmt::format("has rows of source {}, which AIPS SU lacks", number));
      const double equinox = equinoxes[row] > 0 ? equinoxes[row] : header_centre_.equinox;
      targets.push_back({number, names[row],
                         position_at(right_ascensions[row], declinations[row], equinox, system)});
      if (offsets && offsets->repeat >= band_.length)
        source_offsets_[number].assign(&hertz[row * offsets->repeat],
                                       &hertz[row * offsets->repeat] + band_.length);
    }
    return targets;
  }

  void add_window(std::span<const double> offsets, std::span<const double> widths) {
    std::vector<double>& own = source_offsets_[source_number()];
    own.resize(band_.length);
    std::vector<double>& window = info_.windows.emplace_back();
    for (std::int64_t band = 0; band < band_.length; ++band) {
      Axis axis = frequency_;
      axis.value += offsets[band] + own[band];
      if (widths[band] != 0) axis.step = widths[band];
      for (std::int64_t channel = 0; channel < axis.length; ++channel)
        window.push_back(axis.at(channel));
    }
  }

  /// Each row of the table AIPS FQ is a set-up of all IFs.
  void read_frequencies() {
    if (!file_.go_to("AIPS FQ") || file_.rows() == 0) {
      if (band_.length > 1) refuse("has several IFs, but no table AIPS FQ with their frequencies");
      constexpr double none[] = {0};
      return add_window(none, none);
    }
    const auto per_band = [&](const char* name, std::int64_t row) {
      const io::FitsColumn found = column(name, band_.length);
      const std::vector<double> all = file_.numbers(found);
      return std::vector(&all[row * found.repeat], &all[row * found.repeat] + band_.length);
    };
    const std::vector<double> numbers = file_.numbers(column("FRQSEL"));
    for (std::int64_t row = 0; row < (setup_ ? file_.rows() : 1); ++row) {
      std::vector<double> widths = per_band("CH WIDTH", row);
      if (file_.column("SIDEBAND")) {
        std::ranges::transform(
            widths, per_band("SIDEBAND", row), widths.begin(),
            [](double width, double side) { return side < 0 ? -std::fabs(width) : width; });
      }
      windows_[std::llround(numbers[row])] = static_cast<std::int32_t>(row);
      add_window(per_band("IF FREQ", row), widths);
    }
  }

  [[nodiscard]] std::int64_t source_number() const {
    return info_.target ? info_.target->number : 0;
  }

  [[nodiscard]] std::int32_t window_of(const double* group) const {
    if (source_ && source_.whole(group) != source_number()) return RowBlock::other_field;
    if (info_.windows.size() == 1) return 0;
    const auto found = windows_.find(setup_.whole(group));
    if (found == windows_.end())
      refuse(fmt::format("has rows of FREQSEL {}, which AIPS FQ lacks", setup_.whole(group)));
    return found->second;
  }

  [[nodiscard]] bool is_autocorrelation(const double* group) const {
    if (antennas_[0] && antennas_[1]) return antennas_[0].whole(group) == antennas_[1].whole(group);
    if (!baseline_) return false;
    // Arrays of more than 255 antennas use MIRIAD's numbering.
    const std::int64_t code = baseline_.whole(group);
    return code > 65535 ? (code - 65536) / 2048 == (code - 65536) % 2048 : code / 256 == code % 256;
  }

  void read(RowBlock& block) const override {
    std::vector<double> parameters(block.rows.count * parameter_count_);
    std::vector<double> data(block.rows.count * group_size_);
    file_.read_groups(block.rows.first, parameters, data);
    for (std::int64_t row = 0; row < block.rows.count; ++row) {
      const double* group = &parameters[row * parameter_count_];
      for (int axis = 0; axis < 3; ++axis)
        block.uvw[3 * row + axis] = seconds_[axis].of(group) * light_speed;
      block.windows[row] = window_of(group);
      if (!is_autocorrelation(group)) read_samples(&data[row * group_size_], row, block);
    }
  }

  void read_samples(const double* data, std::int64_t row, RowBlock& block) const {
    for (std::int64_t place = 0; place < block.channels.count; ++place) {
      const std::int64_t channel = block.channels.first + place;
      const double* sample = data + channel / frequency_.length * band_.stride +
                             channel % frequency_.length * frequency_.stride;
      const auto part = [&](int hand, int index) {
        if (index == parts_.length) return 1.0;  // A file without weights.
        return sample[hand * stokes_.stride + index * parts_.stride] * scale_ + zero_;
      };
      const std::int64_t index = row * block.channels.count + place;
      block.weights[index] = hands_.weight(part(hands_.first, 2), part(hands_.second, 2));
      if (block.values.empty()) continue;
      block.values[index] = hands_.value({part(hands_.first, 0), part(hands_.first, 1)},
                                         {part(hands_.second, 0), part(hands_.second, 1)});
    }
  }

  io::FitsFile file_;
  double scale_ = 1;
  double zero_ = 0;
  std::int64_t group_size_ = 1;
  std::int64_t parameter_count_ = 0;
  Axis parts_, stokes_, frequency_, band_;
  std::array<Parameter, 3> seconds_;
  std::array<Parameter, 2> antennas_;
  Parameter baseline_, source_, setup_;
  SkyPosition header_centre_;
  std::map<std::int64_t, std::vector<double>> source_offsets_;  ///< In hertz, for each IF.
  std::map<std::int64_t, std::int32_t> windows_;                ///< By FREQSEL.
  Hands hands_;
};

}  // namespace

std::unique_ptr<Observation> open_uvfits(const std::filesystem::path& file,
                                         const ObservationRequest& request) {
  return std::make_unique<Uvfits>(file, request);
}

}  // namespace nufft::radio
