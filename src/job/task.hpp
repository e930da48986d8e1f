#pragma once

// Every task is a sum over terms, for each output of each item:
//
//                 items    terms              outputs
//   type1         batch    points             modes
//   type2         batch    modes              points
//   type3         batch    sources            targets
//   inverse       batch    coils and points   modes
//   backproject   1        pulses             pixels
//
// A task says how to read and compute any piece of that. Cutting the job into pieces that fit in
// memory, adding up their partial sums (in double), sharing them over devices and ranks, resuming
// and the result file are written once, over this interface.

#include <array>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "core/sizes.hpp"
#include "io/files.hpp"
#include "job/config.hpp"
#include "nufft/points.hpp"
#include "operator/operator.hpp"

namespace nufft::job {

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
  [[nodiscard]] std::int64_t end() const { return first + count; }
  bool operator==(const Range&) const = default;
};

struct Piece {
  Range items, terms, outputs;
};

struct Extent {
  std::int64_t items = 1, terms = 1, outputs = 1;
  bool operator==(const Extent&) const = default;
};

/// A dataset of real numbers that a task saves beside the result. What no piece fills is NaN.
struct ExtraDataset {
  std::string name;  ///< Such as "/weights".
  Shape shape;
  /// Cut the last axis down to the longest row that was filled. Shorter rows repeat their last.
  bool trim = false;
};

enum class PreviewStyle { none, magnitude, fft_order, radar };

/// The shapes of a job, known before any large array is read.
struct Layout {
  Shape batch_shape{};   ///< The result is [batch_shape..., output_shape...].
  Shape output_shape{};  ///< Outputs are counted through it in C order.
  std::int64_t terms = 0;
  std::int64_t values_per_term = 1;  ///< Complex numbers; a pulse has one per frequency.
  bool is_double = false;            ///< The working precision, of values and result.
  double tolerance = 0;
  bool promises_tolerance = true;
  double agreement = 0;  ///< Where it does not: the most by which two backends may differ.

  bool splits_terms = false;  ///< Whether a piece may hold only some of the terms.
  bool splits_outputs = false;
  Extent multiple{};  ///< Pieces start at multiples of these, such as whole rows of an image.
  Extent chunk{};     ///< Reading is cheapest when they start at multiples of these too.
  Extent least{};     ///< Smaller pieces would waste too much work.
  bool reads_any_terms = false;    ///< `read_values` takes some terms, even if pieces hold all.
  bool geometry_per_item = false;  ///< Whether `read_geometry` depends on the piece's items.

  PreviewStyle preview = PreviewStyle::magnitude;
  std::array<bool, 2> falling_axes{};  ///< For `radar`: whether y, and x, fall with the index.
  std::vector<ExtraDataset> extras{};
  std::string description{};  ///< For the summary, such as "20 x 16740 points to [192, 192]".
  std::string advice_on_memory = "make the result smaller";
  std::vector<std::string> notes{};            ///< For the summary, such as records left out.
  std::vector<std::string> warnings{};         ///< Known once the files are open.
  std::vector<std::filesystem::path> files{};  ///< Every file that is read: `io::Array::files`.

  [[nodiscard]] Extent extent() const {
    return {checked_product(batch_shape, "the batch"), terms,
            checked_product(output_shape, "the result")};
  }
  [[nodiscard]] std::int64_t complex_bytes() const { return is_double ? 16 : 8; }
};

/// Where a task will run.
struct Setting {
  Hardware hardware{};
  bool direct = false;      ///< Every term is to be summed: the backend "direct".
  Extent piece{};           ///< The largest piece. Any piece may be smaller on any side.
  double device_bytes = 0;  ///< What a worker may hold, apart from the values and the result.
};

/// How a task will compute, for the summary, the result's attributes and the memory budget.
struct Method {
  bool gridding = true;
  int width = 0;
  Shape fine_grid{};
  std::vector<double> oversampling{}, beta{};  ///< Per axis.
  double predicted_error = 0;
  std::vector<std::string> notes{};  ///< More lines for the summary.
  double device_bytes = 0;           ///< The most that one worker holds on its device.
  double geometry_bytes = 0;         ///< The most that one Geometry holds on the host.
  void members(auto& visit) {
    visit(gridding, width, fine_grid, oversampling, beta, predicted_error, notes, device_bytes,
          geometry_bytes);
  }
};

/// All of a piece's input but its values, in host memory: points, weights, antenna positions.
class Geometry {
 public:
  virtual ~Geometry() = default;
};

/// What computing a piece yields beside the result.
struct Outcome {
  struct Block {
    std::string name;         ///< Of an ExtraDataset.
    std::int64_t offset = 0;  ///< Of the first number, through the dataset in C order.
    std::vector<double> numbers;
    void members(auto& visit) { visit(name, offset, numbers); }
  };
  std::vector<Block> extras{};
  /// Warnings, each with how often it applies. Counts of one text are added up over the pieces,
  /// and the sum replaces "{}" in it.
  std::map<std::string, std::int64_t> warnings{};
  void members(auto& visit) { visit(extras, warnings); }
};

/// Computes pieces on one device, from one thread.
class Worker {
 public:
  virtual ~Worker() = default;

  /// Called before the first `compute`, and again whenever the geometry changes.
  virtual void set_geometry(const Piece& piece, std::shared_ptr<const Geometry> geometry) = 0;
  /// Overwrites `result` [items, outputs] with the sum over `values` [items, terms,
  /// values_per_term], with the piece's counts. Both are complex, in the working precision, in the
  /// device's memory. The values must stay as they are. It may return with work still queued.
  virtual Outcome compute(const Piece& piece, const void* values, void* result) = 0;
};

/// One task over one open data set. Several threads may call it at once.
class Task {
 public:
  virtual ~Task() = default;

  [[nodiscard]] virtual const Layout& layout() const = 0;
  /// Quick, since it is called for many piece sizes, and the same each time. Where the piece needs
  /// more than `device_bytes`, it may say so in the Method or throw a ResourceError.
  [[nodiscard]] virtual Method plan(const Setting& setting) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Worker> make_worker(Device& device,
                                                            const Setting& setting) const = 0;
  /// Whether a worker made for another file of the batch, with an equal Setting, can serve this
  /// one. Such a worker must not refer to its Task.
  [[nodiscard]] virtual bool can_reuse(const Worker& /*worker*/) const { return false; }

  /// Called when the piece's terms or outputs change. `previous` is what the last call for this
  /// worker gave, or null, so that what still applies need not be read again. Both readers throw
  /// an InputError with the dataset and index of a number that cannot be used.
  [[nodiscard]] virtual std::shared_ptr<const Geometry> read_geometry(
      const Piece& piece, const Geometry* previous) const = 0;
  /// Into host memory, as `Worker::compute` takes them.
  virtual void read_values(const Piece& piece, void* values) const = 0;

  /// How the workers of this setting grid the points of a geometry from `read_geometry`.
  [[nodiscard]] virtual std::vector<Gridding> griddings(const Setting& /*setting*/,
                                                        const Geometry& /*geometry*/) const {
    return {};
  }

  /// The sum over the piece's terms, each in double from the stored numbers, as [items, outputs].
  /// `outputs` count from the start of an item, in any order, and stand in for `piece.outputs`.
  /// The device is the CPU.
  [[nodiscard]] virtual std::vector<std::complex<double>> exact(
      Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const = 0;
  /// For a task that has no exact sum, since it solves for its result: the tasks that it is built
  /// from, whose exact sums judge it.
  [[nodiscard]] virtual std::vector<std::shared_ptr<const Task>> operators() const { return {}; }
  /// The stages of its own, over the start of the piece. They have the same sizes on any device.
  [[nodiscard]] virtual std::vector<StageSample> intermediates(Device& /*device*/,
                                                               const Setting& /*setting*/,
                                                               const Piece& /*piece*/) const {
    return {};
  }
};

/// One file of `input.file`; its path is empty where every dataset names its own.
struct InputFile {
  std::filesystem::path path;
  /// With this file's name, less its extension, in place of each "{stem}", and its folder's in
  /// place of each "{folder}".
  [[nodiscard]] std::string fill_in(const std::string& pattern) const;
  [[nodiscard]] io::DatasetPath locate(const DatasetName& name) const;
  [[nodiscard]] std::vector<io::DatasetPath> locate(const std::vector<DatasetName>& names) const;
};

/// Where the first "{stem}" or "{folder}" starts, or npos.
std::size_t find_placeholder(std::string_view text);

/// Opens one data set: one file, or with `input.join` several, to be joined in order. It checks
/// shapes, and reads no large array whole.
using TaskOpener = std::function<std::unique_ptr<Task>(std::span<const InputFile>)>;

// One function per task, listed in tasks.cpp. Each reads and checks every key that the task uses
// and opens no file, so that a wrong config stops a batch at its start. The keys `task`,
// `input.file`, `input.join`, `compute.*` and `output.*` are read for it.
TaskOpener read_task(Config& config);
TaskOpener read_inverse(Config& config);
TaskOpener read_type3(Config& config);
TaskOpener read_type1(Config& config);
TaskOpener read_type2(Config& config);
TaskOpener read_backproject(Config& config);

/// `transform.tolerance`, and the working precision that goes with `transform.precision`.
struct Accuracy {
  enum class Choice { automatic, single, double_precision };
  static Accuracy read(Config& config);
  /// `tightest_single` is the least tolerance that the task keeps in single precision.
  [[nodiscard]] bool is_double(bool values_fit_single, double tightest_single) const {
    return precision == Choice::automatic ? !values_fit_single || tolerance < tightest_single
                                          : precision == Choice::double_precision;
  }
  double tolerance = 1e-5;
  Choice precision = Choice::automatic;
};

}  // namespace nufft::job
