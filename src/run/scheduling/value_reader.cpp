#include "run/scheduling/value_reader.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace nufft::run {

ValueReader::ValueReader(const Task& task, const Schedule& schedule,
                         std::filesystem::path scratch_folder)
    : task_(&task),
      schedule_(schedule),
      term_bytes_(task.info().values_per_term * task.info().complex_bytes()),
      scratch_folder_(std::move(scratch_folder)) {}

void ValueReader::read(const Piece& piece, std::span<std::byte> buffer) {
  if (!schedule_.unpacks) return read_in_parallel(piece, buffer.data());
  if (piece.items.first < band_.first || piece.items.end() > band_.end()) {
    unpack_band(piece.items, buffer);
  }
  const std::int64_t row_bytes = piece.terms.count * term_bytes_;
  for (std::int64_t row = 0; row < piece.items.count; ++row) {
    scratch_.read(offset_in_band(piece.items.first + row, piece.terms.first),
                  buffer.data() + row * row_bytes, row_bytes);
  }
}

/// One thread cannot feed a GPU from a fast disk. On the CPU, the cores are busy computing.
void ValueReader::read_in_parallel(const Piece& piece, std::byte* values) const {
  constexpr std::int64_t least_part_bytes = 2 << 20;
  constexpr std::int64_t most_threads = 8;
  const TaskInfo& info = task_->info();
  const bool by_terms = piece.items.count == 1 && (info.reads_any_terms || info.splits_terms);
  const Range whole = by_terms ? piece.terms : piece.items;
  const std::int64_t multiple = by_terms ? info.multiple.terms : info.multiple.items;
  const std::int64_t bytes_each = by_terms ? term_bytes_ : piece.terms.count * term_bytes_;
  const std::int64_t cores = std::thread::hardware_concurrency();
  const std::int64_t parts =
      std::min(std::min(most_threads, cores / 2), whole.count * bytes_each / least_part_bytes);
  if (!schedule_.setting.hardware.is_gpu || info.chunk.items > 1 || info.chunk.terms > 1 ||
      parts < 2) {
    return task_->read_values(piece, {values, info.is_double});
  }

  const std::int64_t step = round_up(divide_up(whole.count, parts), multiple);
  std::vector<std::future<void>> reads;
  for (std::int64_t first = 0; first < whole.count; first += step) {
    Piece part = piece;
    Range& cut = by_terms ? part.terms : part.items;
    cut.first += first;
    cut.count = std::min(step, whole.count - first);
    reads.push_back(std::async(std::launch::async, [this, part, to = values + first * bytes_each] {
      task_->read_values(part, {to, task_->info().is_double});
    }));
  }
  for (std::future<void>& part : reads) part.get();
}

std::int64_t ValueReader::offset_in_band(std::int64_t item, std::int64_t term) const {
  return ((item - band_.first) * schedule_.total.terms + term) * term_bytes_;
}

/// Copies every chunk that these items touch to the scratch file, whole chunks at a time.
void ValueReader::unpack_band(const Range& items, std::span<std::byte> buffer) {
  if (!scratch_.is_open()) scratch_ = io::File::scratch(scratch_folder_);
  const Extent& chunk = task_->info().chunk;
  const Extent& total = schedule_.total;
  band_.first = items.first / chunk.items * chunk.items;
  band_.count = std::min(round_up(items.end(), chunk.items), total.items) - band_.first;

  const std::int64_t room = std::ssize(buffer) / term_bytes_;
  const std::int64_t rows = std::min({chunk.items, band_.count, room});
  std::int64_t columns = room / rows;
  if (columns > chunk.terms) columns -= columns % chunk.terms;
  for (std::int64_t item = band_.first; item < band_.end(); item += rows) {
    for (std::int64_t term = 0; term < total.terms; term += columns) {
      const Piece block{{item, std::min(rows, band_.end() - item)},
                        {term, std::min(columns, total.terms - term)},
                        {0, total.outputs}};
      task_->read_values(block, {buffer.data(), task_->info().is_double});
      const std::int64_t row_bytes = block.terms.count * term_bytes_;
      for (std::int64_t row = 0; row < block.items.count; ++row) {
        scratch_.write(offset_in_band(item + row, term), buffer.data() + row * row_bytes,
                       row_bytes);
      }
    }
  }
}

}  // namespace nufft::run
