#include "run/output/collector.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "config/paths.hpp"
#include "io/finite.hpp"
#include "io/picture.hpp"
#include "nufft/errors.hpp"
#include "run/failure.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;

/// Room for HDF5's own structures and the checkpoint.
constexpr double spare_bytes = 1 << 16;

template <typename Real>
double squared_norm(const std::complex<Real>* numbers, std::int64_t count) {
  const Real* parts = reinterpret_cast<const Real*>(numbers);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t index = 0; index < 2 * count; ++index)
    sum += static_cast<double>(parts[index]) * parts[index];
  return sum;
}

double extra_bytes(const TaskInfo& info) {
  double bytes = 0;
  for (const ExtraDataset& extra : info.extras) {
    bytes += 8 * static_cast<double>(checked_product(extra.shape, extra.name));
  }
  return bytes;
}

}  // namespace

Collector::Collector(const Subjob& subjob, const Task& task, ResultDescription description)
    : subjob_(&subjob),
      task_(&task),
      info_(&task.info()),
      description_(std::move(description)),
      folder_(subjob.output) {}

void Collector::open_files(int flags) {
  files_.clear();
  files_.emplace_back(folder_ / "result", O_RDWR | O_NOFOLLOW);
  for (std::size_t extra = 0; extra < info_->extras.size(); ++extra) {
    files_.emplace_back(folder_ / fmt::format("extra{}", extra), O_RDWR | O_NOFOLLOW | flags);
  }
  log_ = WriteLog(folder_ / "checksums", checkpoint_.logged_writes);
}

/// All of the result file but its numbers.
void Collector::log_structure() {
  const io::File& result = files_.front();
  const std::int64_t end =
      checkpoint_.data_offset + static_cast<std::int64_t>(description_.bytes());
  log_.record(0, result, 0, checkpoint_.data_offset);
  log_.record(0, result, end, result.size() - end);
  checkpoint_.writes_before_outputs = log_.records();
}

/// False where they are damaged.
bool Collector::reopen_files() {
  for (std::size_t extra = 0; extra < info_->extras.size(); ++extra) {
    if (!fs::exists(folder_ / fmt::format("extra{}", extra))) return false;
  }
  open_files(0);
  if (static_cast<double>(files_.front().size() - checkpoint_.data_offset) < description_.bytes())
    return false;
  if (checkpoint_.logged_writes > 0) return log_.holds_for(files_);
  // Format 1 has no checksums, and is trusted as far as HDF5 can read it.
  if (!read_identity(folder_ / "result")) return false;
  log_structure();
  return true;
}

void Collector::recut(const Schedule& fresh) {
  checkpoint_.schedule = checkpoint_.schedule.recut(checkpoint_.finished, fresh);
  checkpoint_.finished = 0;
  const Piece& kept = checkpoint_.schedule.start;
  if (kept.items.count == 0) {
    sums_.terms = {};
    checkpoint_.expected_energy = checkpoint_.energy = 0;  // What is redone must not count twice.
  }
  if (kept.outputs.count == 0) {
    sums_.squares = {};
    log_.flush(false);
    log_ = WriteLog(folder_ / "checksums", checkpoint_.writes_before_outputs);
  }
  save(true);
}

bool Collector::resume(const Schedule& fresh, const Budget& budget,
                       std::vector<std::string>& warnings) {
  if (!fs::exists(folder_ / "result") || !has_checkpoint(folder_.path())) return false;
  const std::string output = subjob_->output.string();
  const auto give_up = [&] {
    warnings.push_back(
        fmt::format("the unfinished work in {} was damaged or out of date, so it was done again",
                    folder_.path().string()));
    return false;
  };
  auto saved = load_checkpoint(folder_.path(), &sums_);
  if (!saved) return give_up();
  require_unchanged(config_change(saved->identity.config, description_.identity.config), output);
  require_unchanged(input_change(saved->identity.inputs), output);
  Schedule& schedule = saved->schedule;
  if (saved->finished + schedule.earlier_pieces == 0) return false;
  if (schedule.total != info_->extent()) require_unchanged("the input has changed", output);
  const Hardware then = std::exchange(schedule.setting.hardware, budget.hardware);
  if (then.is_gpu != budget.hardware.is_gpu) {
    require_unchanged(fmt::format("the backend has changed to the {}", then.is_gpu ? "CPU" : "GPU"),
                      output);
  }
  // Planning for the same cores chooses the same window, and so gives the same bits.
  schedule.setting.hardware.threads = then.threads;
  schedule.setting.hardware.vector_bytes = then.vector_bytes;

  const bool fits =
      schedule.host_bytes <= budget.host_bytes && schedule.device_bytes <= budget.device_bytes;
  checkpoint_ = std::move(*saved);
  if (!reopen_files()) return give_up();
  if (!fits && checkpoint_.finished < checkpoint_.schedule.count()) recut(fresh);
  return true;
}

void Collector::begin(const Schedule& schedule) {
  folder_.keep = false;
  files_.clear();
  folder_.clear();
  const double bytes = description_.bytes() + spare_bytes;
  io::require_room(subjob_->output, bytes + extra_bytes(*info_), bytes + 2 * extra_bytes(*info_));

  sums_ = {};
  checkpoint_ = {.identity = description_.identity,
                 .schedule = schedule,
                 .data_offset = create_result_file(folder_ / "result", description_),
                 .ranks = description_.ranks};
  open_files(O_CREAT | O_TRUNC);
  log_structure();
  save(false);
}

void Collector::write(int file, std::int64_t offset, const void* bytes, std::int64_t count) {
  files_.at(file).write(offset, bytes, count);
  if (count >= 1 << 20) files_[file].start_sync(offset, count);
  log_.record(file, offset, bytes, count);
}

void Collector::write_rows(std::int64_t row, std::int64_t rows, const Range& outputs,
                           const void* numbers) {
  const std::int64_t element_bytes = description_.element.bytes();
  const std::int64_t row_length = checkpoint_.schedule.total.outputs;
  const std::int64_t runs = outputs.count == row_length ? 1 : rows;
  const std::int64_t run_bytes = rows / runs * outputs.count * element_bytes;
  for (std::int64_t run = 0; run < runs; ++run) {
    const std::int64_t offset =
        checkpoint_.data_offset + ((row + run) * row_length + outputs.first) * element_bytes;
    write(0, offset, static_cast<const std::byte*>(numbers) + run * run_bytes, run_bytes);
  }
}

template <typename Real>
void Collector::add_squares(const Piece& piece, const std::complex<Real>* numbers) {
  const std::int64_t group = info_->batch_shape.empty() ? 1 : info_->batch_shape.back();
  const std::int64_t count = piece.outputs.count;
  for (std::int64_t item = piece.items.first; item < piece.items.end(); ++item, numbers += count) {
    sums_.squares.resize(count);
    double* squares = sums_.squares.data();
    for (std::int64_t index = 0; index < count; ++index) {
      const std::complex<double> number = numbers[index];
      squares[index] += number.real() * number.real() + number.imag() * number.imag();
    }
    if ((item + 1) % group != 0) continue;
    std::vector<Real> roots(count);
    for (std::int64_t index = 0; index < count; ++index) {
      roots[index] = static_cast<Real>(std::sqrt(squares[index]));
    }
    if (io::find_non_finite(roots.data(), description_.element, count))
      io::refuse_overflow(item, description_.element);
    write_rows(item / group, 1, piece.outputs, roots.data());
    sums_.squares.clear();
  }
}

template <typename Real>
void Collector::write_imaginary_parts(const Piece& piece, const std::complex<Real>* numbers) {
  constexpr std::int64_t most = io::slab_bytes / sizeof(double);
  const auto extra = std::ranges::find(info_->extras, info_->imaginary_parts, &ExtraDataset::name);
  std::vector<double> parts;
  for (std::int64_t item = piece.items.first; item < piece.items.end(); ++item) {
    for (std::int64_t first = piece.outputs.first; first < piece.outputs.end(); first += most) {
      parts.resize(std::min(most, piece.outputs.end() - first));
      for (double& part : parts) part = (numbers++)->imag();
      write(static_cast<int>(extra - info_->extras.begin() + 1),
            (item * checkpoint_.schedule.total.outputs + first) * 8, parts.data(),
            std::ssize(parts) * 8);
    }
  }
}

template <typename Real>
void Collector::add_numbers(const Piece& piece, std::complex<Real>* numbers) {
  const std::int64_t terms = checkpoint_.schedule.total.terms;
  if (piece.terms.count < terms) {
    const std::int64_t count = piece.items.count * piece.outputs.count;
    sums_.terms.resize(count);
    std::complex<double>* sums = sums_.terms.data();
    for (std::int64_t index = 0; index < count; ++index) sums[index] += numbers[index];
    if (piece.terms.end() < terms) return;
    for (std::int64_t index = 0; index < count; ++index)
      numbers[index] = std::complex<Real>(sums[index]);
    sums_.terms.clear();
    constexpr auto element = io::Element::of<std::complex<Real>>();
    if (const auto index = io::find_non_finite(numbers, element, count)) {
      io::refuse_overflow(piece.items.first + *index / piece.outputs.count, element);
    }
  }
  checkpoint_.energy += squared_norm(numbers, piece.items.count * piece.outputs.count);
  if (description_.root_sum_of_squares) return add_squares(piece, numbers);
  if (info_->is_real) {
    if (!info_->imaginary_parts.empty()) write_imaginary_parts(piece, numbers);
    auto* parts = reinterpret_cast<Real*>(numbers);
    for (std::int64_t index = 0; index < piece.items.count * piece.outputs.count; ++index)
      parts[index] = parts[2 * index];
  }
  write_rows(piece.items.first, piece.items.count, piece.outputs, numbers);
}

void Collector::add(std::byte* numbers, const Outcome& outcome) {
  const Piece piece = checkpoint_.schedule.at(checkpoint_.finished);
  // A piece that is only written can be written again; one that was added in cannot be taken out.
  sums_are_whole_ =
      !description_.root_sum_of_squares && piece.terms.count == checkpoint_.schedule.total.terms;
  if (info_->is_double) {
    add_numbers(piece, reinterpret_cast<std::complex<double>*>(numbers));
  } else {
    add_numbers(piece, reinterpret_cast<std::complex<float>*>(numbers));
  }
  for (const Outcome::Block& block : outcome.extras) {
    const auto extra = std::ranges::find(info_->extras, block.name, &ExtraDataset::name);
    write(static_cast<int>(extra - info_->extras.begin() + 1), block.offset * 8,
          block.numbers.data(), std::ssize(block.numbers) * 8);
  }
  for (const auto& [text, count] : outcome.warnings) checkpoint_.warnings[text] += count;
  checkpoint_.expected_energy += outcome.expected_energy;
  const Extent& total = checkpoint_.schedule.total;
  if (piece.items.end() == total.items && piece.terms.end() == total.terms)
    checkpoint_.writes_before_outputs = log_.records();
  ++checkpoint_.finished;
  sums_are_whole_ = true;

  // After the last piece too, unless it is the only one: the wait for the disk can be long.
  if (checkpoint_.finished == checkpoint_.schedule.count()) sums_ = {};
  if (checkpoint_.schedule.count() == 1) return;
  if (durable_saves_.is_due()) return save(true);
  if (quick_saves_.is_due()) save(false);
}

void Collector::save(bool durably) {
  const Stopwatch saving;
  if (durably) {
    for (const io::File& file : files_) file.sync();
  }
  log_.flush(durably);
  checkpoint_.logged_writes = log_.records();
  save_checkpoint(folder_.path(), checkpoint_, sums_, durably);
  Pace& pace = durably ? durable_saves_ : quick_saves_;
  pace.last_seconds = saving.seconds();
  pace.since = {};
}

void Collector::suspend() noexcept {
  try {
    if (files_.empty() || !has_checkpoint(folder_.path())) return;
    folder_.keep = true;
    if (!sums_are_whole_) return;
    save(false);
    save(true);
  } catch (...) {
    return;  // The last checkpoint stands.
  }
}

void Collector::write_preview() const {
  const fs::path preview = real_path(subjob_->preview);
  io::make_folders(preview.parent_path());
  io::replace_file(preview, fs::path(preview) += new_extension,
                   make_preview(folder_ / "result", description_.dataset, *task_));
}

/// Writes the result in the output's format, moves any companions into place, and gives the file
/// that is still to be moved.
fs::path Collector::convert() const {
  const fs::path folder = folder_ / "converted";
  fs::remove_all(folder);
  io::make_folders(folder);
  fs::path file = folder / real_path(subjob_->output).filename();
  task_->convert(
      {*subjob_->format, {folder_ / "result", description_.dataset}, description_.identity, file});
  for (const fs::directory_entry& written : fs::directory_iterator(folder))
    io::File(written.path(), O_RDONLY).sync();
  for (const fs::path& companion : subjob_->companions()) {
    if (fs::exists(folder / companion.filename())) {
      io::rename_durably(folder / companion.filename(), companion);
    } else {
      fs::remove(companion);  // An earlier result's.
    }
  }
  return file;
}

std::vector<std::string> Collector::finish() {
  const fs::path result = folder_ / "result";
  files_.front().sync();
  if (!info_->extras.empty() || description_.ranks > checkpoint_.ranks) {
    const double bytes = extra_bytes(*info_) + spare_bytes;
    io::require_room(subjob_->output, static_cast<double>(files_.front().size()) + bytes, bytes);
    // While HDF5 changes the file's structures, no later run could trust it.
    remove_checkpoints(folder_.path());
    folder_.keep = false;
    set_ranks(result, description_.dataset, std::max(description_.ranks, checkpoint_.ranks));
    for (std::size_t extra = 0; extra < info_->extras.size(); ++extra) {
      add_extra_dataset(result, info_->extras[extra], files_[extra + 1]);
    }
    if (!info_->extras.empty()) task_->add_datasets(result);
    files_.front().sync();
  }
  std::vector<std::string> findings = task_->findings({result, description_.dataset});
  const fs::path finished = subjob_->format == nullptr ? result : convert();
  // The preview goes first, so that a finished result never stands beside an older one's picture.
  std::optional<Failure> failure;
  try {
    if (!subjob_->preview.empty()) write_preview();
  } catch (const std::exception&) {
    failure = Failure::current();
    failure->message = fmt::format("{} is written, but its preview is not: {}",
                                   subjob_->output.string(), failure->message);
    std::error_code unwritable;
    if (io::is_own_png(subjob_->preview)) fs::remove(subjob_->preview, unwritable);
  }
  io::rename_durably(finished, real_path(subjob_->output));
  folder_.keep = false;
  files_.clear();
  log_ = {};
  if (failure) failure->raise();
  return findings;
}

}  // namespace nufft::run
