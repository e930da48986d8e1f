#include "job/collector.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "job/finite.hpp"
#include "job/globs.hpp"
#include "nufft/errors.hpp"

namespace nufft::job {
namespace {

namespace fs = std::filesystem;

/// Room for HDF5's own structures and the checkpoint.
constexpr double spare_bytes = 1 << 16;

void fill_with_nan(const File& file, std::int64_t count) {
  const std::vector<double> block(std::min<std::int64_t>(count, 1 << 16),
                                  std::numeric_limits<double>::quiet_NaN());
  for (std::int64_t first = 0; first < count; first += std::ssize(block)) {
    file.write(first * 8, block.data(), std::min(std::ssize(block), count - first) * 8);
  }
}

double extra_bytes(const Layout& layout) {
  double bytes = 0;
  for (const ExtraDataset& extra : layout.extras) {
    bytes += 8 * static_cast<double>(checked_product(extra.shape, extra.name));
  }
  return bytes;
}

}  // namespace

Collector::Collector(const Unit& unit, const Layout& layout, ResultDescription description)
    : unit_(&unit), layout_(&layout), description_(std::move(description)), folder_(unit.output) {}

void Collector::open_files(int flags) {
  result_ = File(folder_ / "result", O_WRONLY | O_NOFOLLOW);
  for (std::size_t extra = 0; extra < layout_->extras.size(); ++extra) {
    extras_.emplace_back(folder_ / fmt::format("extra{}", extra), O_RDWR | O_NOFOLLOW | flags);
  }
}

bool Collector::resume(bool on_gpu) {
  if (!fs::exists(folder_ / "result")) return false;
  auto saved = load_checkpoint(folder_.path(), &sums_);
  if (!saved) return false;
  const std::string output = unit_->output.string();
  require_unchanged(config_change(saved->identity.config, description_.identity.config), output);
  require_unchanged(input_change(saved->identity.inputs), output);
  if (saved->finished == 0) return false;
  if (saved->schedule.total != layout_->extent())
    require_unchanged("the input has changed", output);
  if (saved->schedule.setting.hardware.is_gpu != on_gpu) {
    require_unchanged(fmt::format("the backend has changed to the {}", on_gpu ? "GPU" : "CPU"),
                      output);
  }
  checkpoint_ = std::move(*saved);
  open_files(0);
  if (static_cast<double>(result_.size() - checkpoint_.data_offset) < description_.bytes()) {
    require_unchanged("its unfinished file has been cut short", output);
  }
  return true;
}

void Collector::begin(const Schedule& schedule) {
  folder_.keep = false;
  folder_.clear();
  const double bytes = description_.bytes() + spare_bytes;
  require_room(unit_->output, bytes + extra_bytes(*layout_), bytes + 2 * extra_bytes(*layout_));
  sums_ = {};
  checkpoint_ = {.identity = description_.identity,
                 .schedule = schedule,
                 .data_offset = create_result_file(folder_ / "result", description_),
                 .ranks = description_.ranks};
  open_files(O_CREAT | O_TRUNC);
  for (std::size_t extra = 0; extra < extras_.size(); ++extra) {
    fill_with_nan(extras_[extra], checked_product(layout_->extras[extra].shape, "a dataset"));
  }
  save_checkpoint(folder_.path(), checkpoint_, sums_, false);
}

void Collector::write_rows(std::int64_t row, std::int64_t rows, const Range& outputs,
                           const void* numbers) const {
  const std::int64_t element_bytes = description_.element.bytes();
  const std::int64_t row_length = checkpoint_.schedule.total.outputs;
  const std::int64_t runs = outputs.count == row_length ? 1 : rows;
  const std::int64_t run_bytes = rows / runs * outputs.count * element_bytes;
  for (std::int64_t run = 0; run < runs; ++run) {
    const std::int64_t offset =
        checkpoint_.data_offset + ((row + run) * row_length + outputs.first) * element_bytes;
    result_.write(offset, static_cast<const std::byte*>(numbers) + run * run_bytes, run_bytes);
    if (run_bytes >= 1 << 20) result_.start_sync(offset, run_bytes);
  }
}

template <typename Real>
void Collector::add_squares(const Piece& piece, const std::complex<Real>* numbers) {
  const std::int64_t group = layout_->batch_shape.empty() ? 1 : layout_->batch_shape.back();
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
    if (find_non_finite(roots.data(), description_.element, count))
      refuse_overflow(item, description_.element);
    write_rows(item / group, 1, piece.outputs, roots.data());
    sums_.squares.clear();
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
    if (const auto index = find_non_finite(numbers, element, count)) {
      refuse_overflow(piece.items.first + *index / piece.outputs.count, element);
    }
  }
  if (!description_.element.is_complex) return add_squares(piece, numbers);
  write_rows(piece.items.first, piece.items.count, piece.outputs, numbers);
}

void Collector::add(std::byte* numbers, const Outcome& outcome) {
  const Piece piece = checkpoint_.schedule.at(checkpoint_.finished);
  // A piece that is only written can be written again; one that was added in cannot be taken out.
  sums_are_whole_ =
      description_.element.is_complex && piece.terms.count == checkpoint_.schedule.total.terms;
  if (layout_->is_double) {
    add_numbers(piece, reinterpret_cast<std::complex<double>*>(numbers));
  } else {
    add_numbers(piece, reinterpret_cast<std::complex<float>*>(numbers));
  }
  for (const Outcome::Block& block : outcome.extras) {
    const auto extra = std::ranges::find(layout_->extras, block.name, &ExtraDataset::name);
    extras_.at(extra - layout_->extras.begin())
        .write(block.offset * 8, block.numbers.data(), std::ssize(block.numbers) * 8);
  }
  for (const auto& [text, count] : outcome.warnings) checkpoint_.warnings[text] += count;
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
    result_.sync();
    for (const File& extra : extras_) extra.sync();
  }
  save_checkpoint(folder_.path(), checkpoint_, sums_, durably);
  Pace& pace = durably ? durable_saves_ : quick_saves_;
  pace.last_seconds = saving.seconds();
  pace.since = {};
}

void Collector::suspend() noexcept {
  try {
    if (!result_.is_open() || !has_checkpoint(folder_.path())) return;
    folder_.keep = true;
    if (!sums_are_whole_) return;
    save(false);
    save(true);
  } catch (...) {
    return;  // The last checkpoint stands.
  }
}

void Collector::finish() {
  const fs::path result = folder_ / "result";
  result_.sync();
  if (!extras_.empty() || description_.ranks > checkpoint_.ranks) {
    const double bytes = extra_bytes(*layout_) + spare_bytes;
    require_room(unit_->output, static_cast<double>(result_.size()) + bytes, bytes);
    // While HDF5 changes the file's structures, no later run could trust it.
    remove_checkpoints(folder_.path());
    folder_.keep = false;
    set_ranks(result, description_.dataset, std::max(description_.ranks, checkpoint_.ranks));
    for (std::size_t extra = 0; extra < extras_.size(); ++extra) {
      add_extra_dataset(result, layout_->extras[extra], extras_[extra]);
    }
    result_.sync();
  }
  if (!unit_->preview.empty()) {
    const fs::path preview = real_path(unit_->preview);
    make_folders(preview.parent_path());
    replace_file(preview, fs::path(preview) += ".nufft-new",
                 make_preview(result, description_.dataset, *layout_));
  }
  rename_durably(result, real_path(unit_->output));
  folder_.keep = false;
  result_ = {};
  extras_.clear();
}

}  // namespace nufft::job
