// A task ties the files of a job to an operator. Its result is that operator applied to the values,
// or what a procedure, such as least squares, makes of the two. Either way the job is a sum over
// terms, for each output of each item:
//
//                 items    terms              outputs
//   type1         batch    points             modes
//   type2         batch    modes              points
//   type3         batch    sources            targets
//   inverse       batch    coils and points   modes
//   backproject   1        pulses             pixels
//
// A task says how to read any piece of that, and which operator the piece has. Cutting the job into
// pieces that fit in memory, adding up their partial sums (in double), sharing them over devices
// and ranks, resuming, the result file and the consistency check are written once, over this
// interface.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/input_file.hpp"
#include "io/picture.hpp"
#include "io/preview.hpp"
#include "io/records.hpp"
#include "nufft/inverse.hpp"
#include "operator/operator.hpp"
#include "run/result_format.hpp"

namespace nufft::run {

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
  [[nodiscard]] std::int64_t end() const { return first + count; }
  bool operator==(const Range&) const = default;
};

/// A box within the job, which is read, computed and written as one.
struct Piece {
  Range items, terms, outputs;
};

struct Extent {
  std::int64_t items = 1, terms = 1, outputs = 1;
  bool operator==(const Extent&) const = default;
};

/// A dataset of real numbers that a task saves beside the result. The pieces fill all of it.
struct ExtraDataset {
  std::string name;  ///< Such as "/weights".
  Shape shape;
  /// Rows end in NaNs. Cut the last axis down to the longest row; shorter rows repeat their last.
  bool trim = false;
};

/// Index i of an axis of the result stands for `start` + i `step`.
struct ResultAxis {
  std::string name;
  std::string unit;
  double start = 0;
  double step = 1;
  bool wraps = false;  ///< In FFT order: indices from half the length on count from the end.
};

/// All that is known of a task before any large array is read.
struct TaskInfo {
  Direction direction = Direction::adjoint;  ///< In which the operator takes the values.
  bool has_procedure = false;                ///< The result comes from `Task::make_procedure`.
  std::optional<SolverOptions> solver{};     ///< Where that is least squares; see `invert`.

  Shape batch_shape{};   ///< The result is [batch_shape..., output_shape...].
  Shape output_shape{};  ///< Outputs are counted through it in C order.
  std::int64_t terms = 0;
  std::int64_t values_per_term = 1;  ///< Complex numbers; a pulse has one per frequency.
  bool is_double = false;            ///< The working precision, of values and result.
  bool is_real = false;              ///< Only the real parts of the result are stored.
  double tolerance = 0;
  bool promises_tolerance = true;
  double agreement = 0;  ///< Where it does not: the most by which two backends may differ.

  bool splits_terms = false;  ///< Whether a piece may hold only some of the terms.
  bool splits_outputs = false;
  Extent multiple{};  ///< Pieces start at multiples of these, such as whole rows of an image.
  Extent chunk{};     ///< Reading is cheapest when they start at multiples of these too.
  Extent least{};     ///< Smaller pieces would waste too much work.
  /// A piece costs its terms plus its outputs, so each cut of the one repeats the work on the
  /// other.
  bool cuts_repeat_work = false;
  bool reads_any_terms = false;    ///< `read_values` takes some terms, even if pieces hold all.
  bool geometry_per_item = false;  ///< Whether `read_geometry` depends on the piece's items.
  /// An operator made for another file of the batch, with an equal Setting, serves this one too.
  bool shares_operator = false;

  std::vector<ResultAxis> axes{};  ///< Of `output_shape`; empty where the outputs are a list.
  io::PreviewStyle preview{};
  std::vector<ExtraDataset> extras{};
  /// With `is_real`: one of `extras`, of the result's shape, that is to hold the imaginary parts.
  /// That is how a task gets a second real result that is summed over the pieces.
  std::string imaginary_parts{};
  std::string description{};  ///< For the summary, such as "20 x 16740 points to [192, 192]".
  std::string advice_on_memory = "make the result smaller";
  std::vector<std::string> notes{};            ///< For the summary, such as records left out.
  std::vector<std::string> warnings{};         ///< Known once the files are open.
  std::vector<std::filesystem::path> files{};  ///< Every file that is read: `io::Array::files`.
  std::shared_ptr<const io::RecordDetails> details{};  ///< Of the input, for a ResultFormat.

  /// Makes the task a least-squares inverse, which saves each item's residuals.
  void invert(const SolverOptions& options) {
    has_procedure = true;
    solver = options;
    Shape history = batch_shape;
    history.push_back(options.iterations + 1);
    extras.push_back({"/residuals", history, true});
  }

  [[nodiscard]] Extent extent() const {
    return {checked_product(batch_shape, "the batch"), terms,
            checked_product(output_shape, "the result")};
  }
  [[nodiscard]] std::int64_t complex_bytes() const { return is_double ? 16 : 8; }
  [[nodiscard]] std::int64_t value_count(const Piece& piece) const {
    return piece.items.count * piece.terms.count * values_per_term;
  }
};

/// Where a task will run.
struct Setting {
  Hardware hardware{};
  bool direct = false;      ///< Every term is to be summed: the backend "direct".
  Extent piece{};           ///< The largest piece. Others may be smaller in any of the three.
  double device_bytes = 0;  ///< What the operator and any solver may hold.
};

/// How a task will compute, for the summary, the result's attributes and the memory budget.
struct Method {
  bool gridding = true;
  int width = 0;
  Shape fine_grid{};
  std::vector<double> oversampling{}, beta{};  ///< Per axis.
  double predicted_error = 0;
  std::vector<std::string> notes{};  ///< More lines for the summary.
  double device_bytes = 0;           ///< The most that they hold on the device.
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
  /// Whether an operator that has the other, from the same job, need not be given this one.
  [[nodiscard]] virtual bool same_numbers(const Geometry& /*other*/) const { return false; }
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
  double expected_energy = 0;  ///< See `Task::expected_energy`.
  void members(auto& visit) { visit(extras, warnings, expected_energy); }
};

/// The sentences that `Outcome::warnings` stand for.
std::vector<std::string> spell_out(const std::map<std::string, std::int64_t>& warnings);

/// Makes a piece's result by using its operator many times, as a solver does. It serves one thread.
class Procedure {
 public:
  virtual ~Procedure() = default;
  /// Does the set-up that `run` would otherwise begin with.
  virtual void prepare(Operator& /*model*/, const Piece& /*piece*/) {}
  /// Overwrites `result`. It and `values` are in the memory of the operator's device.
  virtual void run(Operator& model, const Geometry& geometry, const Piece& piece,
                   ConstVectors values, Vectors result, Outcome& outcome) = 0;
};

/// One task over one open data set. Several threads may call it at once.
class Task {
 public:
  virtual ~Task() = default;

  [[nodiscard]] virtual const TaskInfo& info() const = 0;
  /// Quick, since it is called for many piece sizes, and the same each time. Where the piece needs
  /// more than `device_bytes`, it may say so in the Method or throw a ResourceError.
  [[nodiscard]] virtual Method plan(const Setting& setting) const = 0;

  /// Called when the piece's terms or outputs change. `previous` is what the last call for this
  /// device gave, or null, so that what still applies need not be read again. Both readers throw
  /// an InputError with the dataset and index of a number that cannot be used.
  [[nodiscard]] virtual std::shared_ptr<Geometry> read_geometry(const Piece& piece,
                                                                const Geometry* previous) const = 0;
  /// Reads [items, terms, values_per_term] into host memory, in the precision of `values`.
  virtual void read_values(const Piece& piece, Vectors values) const = 0;

  /// An operator that follows `plan`, and has no geometry yet.
  [[nodiscard]] virtual std::unique_ptr<Operator> make_operator(Device& device,
                                                                const Setting& setting) const = 0;
  /// Gives a geometry to an operator from `make_operator`, which had `previous` or none. The caller
  /// keeps the geometry alive while the operator has it.
  virtual void set_geometry(Operator& target, const Geometry& geometry,
                            const Geometry* previous) const = 0;

  // The rest is optional.

  /// For a task with `TaskInfo::has_procedure`. Unless overridden, it is least squares.
  [[nodiscard]] virtual std::unique_ptr<Procedure> make_procedure(Device& device) const;
  /// Writes the finished result in one of its kind's `formats`.
  virtual void convert(const Conversion& conversion) const;
  /// Adds what only a run needs to a piece that has been computed: extra datasets, or the
  /// imaginary parts of `result`, which is in the device's memory. The consistency check skips it.
  virtual void complete_result(Operator& /*model*/, const Geometry& /*geometry*/,
                               const Piece& /*piece*/, Vectors /*result*/,
                               Outcome& /*outcome*/) const {}
  /// Adds datasets that come from no piece, such as names, to the finished HDF5 file. Only a task
  /// with `TaskInfo::extras` is asked.
  virtual void add_datasets(const std::filesystem::path& /*file*/) const {}
  /// For the summary: the few numbers that the job was run for, from the finished HDF5 file.
  [[nodiscard]] virtual std::vector<std::string> findings(const io::DatasetPath& /*result*/) const {
    return {};
  }
  /// A preview of the task's own, in place of the magnitudes in `TaskInfo::preview`'s style.
  [[nodiscard]] virtual std::optional<io::Picture<std::uint8_t>> draw(
      const io::DatasetPath& /*result*/) const {
    return std::nullopt;
  }
  /// Computes what a geometry lacks, such as density weights, on the device that will use it.
  virtual void complete_geometry(Device& /*device*/, const Piece& /*piece*/, Geometry& /*geometry*/,
                                 Outcome& /*outcome*/) const {}
  /// The stages of that, for the consistency check.
  [[nodiscard]] virtual std::vector<StageSample> stages(Device& /*device*/) const { return {}; }
  /// For the summary: what a user would want to confirm about the geometry, such as its units. It
  /// may read a part of the input.
  [[nodiscard]] virtual std::vector<std::string> describe_geometry() const { return {}; }
  /// An estimate, on the low side, of the squared norm that the piece's result would have if its
  /// terms had random phases; 0 for none. A result far below it has lost its relative accuracy.
  [[nodiscard]] virtual double expected_energy(const Piece& /*piece*/, const Geometry& /*geometry*/,
                                               ConstVectors /*host_values*/) const {
    return 0;
  }
};

/// Opens one data set: one file, or with `input.join` several, to be joined in order. It checks
/// shapes, and reads no large array whole.
using TaskOpener = std::function<std::unique_ptr<Task>(std::span<const InputFile>)>;

/// What `task = "NAME"` stands for.
struct TaskKind {
  std::string_view name;
  /// Reads and checks every key that the task uses, and opens no file, so that a wrong config stops
  /// a batch at its start. `input.file`, `input.join`, `compute.*` and `output.*` are read for it.
  TaskOpener (*read)(Config& config);
  Keys keys;                                   ///< All that it may read.
  std::vector<const ResultFormat*> formats{};  ///< What `output.file` may be, besides HDF5.
  /// For a variant of another kind of the same name: the key that makes a config this kind's.
  std::string selected_by{};
};

/// The lists, one after another.
Keys join_keys(std::initializer_list<Keys> lists);

}  // namespace nufft::run
