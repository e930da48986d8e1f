#include "fields/mri/ismrmrd/arrays.hpp"

#include <algorithm>

namespace nufft::mri {
namespace {

/// Calls `visit(record, first, count, place)` for the records that hold `count` samples of a group
/// from `start` on. `first` counts the record's own samples, and `place` those that were asked for.
template <typename Visit>
void for_each_record(const Scan& scan, std::int64_t group_number, std::int64_t start,
                     std::int64_t count, const Visit& visit) {
  const Group& group = scan.groups[group_number];
  auto index = std::ranges::upper_bound(group.starts, start) - group.starts.begin() - 1;
  for (std::int64_t at = start; at < start + count; at = group.starts[++index]) {
    const std::int64_t record = group.records[index];
    visit(record, at - group.starts[index] + scan.file.heads()[record].discard_before,
          std::min(start + count, group.starts[index + 1]) - at, at - start);
  }
}

class SampleArray final : public io::EncodedArray {
 public:
  SampleArray(io::ArrayInfo info, ScanPointer scan)
      : EncodedArray(std::move(info), io::Encoding::of({.is_complex = true})),
        scan_(std::move(scan)) {}

 private:
  void read_stored(const io::Block& block, std::byte* out) const override {
    auto* parts = reinterpret_cast<float*>(out);
    for (std::int64_t group = 0; group < block.count[0]; ++group) {
      const auto copy = [&](std::int64_t record, std::int64_t first, std::int64_t count,
                            std::int64_t place) {
        const std::vector<float> numbers = scan_->file.read(record, RecordMember::data);
        const std::int64_t samples = scan_->file.heads()[record].samples;
        for (std::int64_t channel = 0; channel < block.count[1]; ++channel) {
          std::copy_n(&numbers[2 * ((block.start[1] + channel) * samples + first)], 2 * count,
                      parts + 2 * ((group * block.count[1] + channel) * block.count[2] + place));
        }
      };
      for_each_record(*scan_, block.start[0] + group, block.start[2], block.count[2], copy);
    }
  }

  ScanPointer scan_;
};

class TrajectoryArray final : public io::EncodedArray {
 public:
  TrajectoryArray(io::ArrayInfo info, ScanPointer scan, int first_column)
      : EncodedArray(std::move(info), io::Encoding::of({})),
        scan_(std::move(scan)),
        first_column_(first_column) {}

 private:
  void read_stored(const io::Block& block, std::byte* out) const override {
    auto* next = reinterpret_cast<float*>(out);
    const auto copy = [&](std::int64_t record, std::int64_t first, std::int64_t count,
                          std::int64_t) {
      const std::vector<float> numbers = scan_->file.read(record, RecordMember::trajectory);
      const std::int64_t columns = scan_->file.heads()[record].columns;
      for (std::int64_t sample = first; sample < first + count; ++sample) {
        next = std::copy_n(&numbers[sample * columns + first_column_ + block.start[2]],
                           block.count[2], next);
      }
    };
    for (std::int64_t group = 0; group < block.count[0]; ++group) {
      for_each_record(*scan_, block.start[0] + group, block.start[1], block.count[1], copy);
    }
  }

  ScanPointer scan_;
  int first_column_;
};

class HeadArray final : public io::EncodedArray {
 public:
  HeadArray(io::ArrayInfo info, ScanPointer scan, HeadFunction function)
      : EncodedArray(std::move(info), io::Encoding::of({.is_double = true})),
        scan_(std::move(scan)),
        function_(std::move(function)) {}

 private:
  void read_stored(const io::Block& block, std::byte* out) const override {
    auto* next = reinterpret_cast<double*>(out);
    const auto fill = [&](std::int64_t record, std::int64_t first, std::int64_t count,
                          std::int64_t) {
      for (std::int64_t sample = first; sample < first + count; ++sample)
        *next++ = function_(scan_->file.heads()[record], sample);
    };
    for (std::int64_t group = 0; group < block.count[0]; ++group) {
      for_each_record(*scan_, block.start[0] + group, block.start[1], block.count[1], fill);
    }
  }

  ScanPointer scan_;
  HeadFunction function_;
};

class WeightArray final : public io::EncodedArray {
 public:
  /// `stored` is [sets, M, 1], or null.
  WeightArray(io::ArrayInfo info, ScanPointer scan, io::ArrayPointer stored)
      : EncodedArray(std::move(info), io::Encoding::of({.is_double = true})),
        scan_(std::move(scan)),
        stored_(std::move(stored)) {}

 private:
  void read_stored(const io::Block& block, std::byte* out) const override {
    const std::span<double> weights(reinterpret_cast<double*>(out), block.size());
    std::ranges::fill(weights, 1.0);
    if (stored_)
      stored_->read({block.start[0], block.start[1], 0}, {block.count[0], block.count[1], 1},
                    weights);
    for (std::int64_t index = 0; index < std::ssize(weights); ++index) {
      const Group& group = scan_->groups[block.start[0] + index / block.count[1]];
      weights[index] /= static_cast<double>(group.copies(block.start[1] + index % block.count[1]));
    }
  }

  ScanPointer scan_;
  io::ArrayPointer stored_;
};

std::int64_t samples_per_group(const Scan& scan) { return scan.groups.front().starts.back(); }

}  // namespace

io::ArrayPointer sample_array(io::ArrayInfo info, const ScanPointer& scan) {
  const int channels = scan->file.heads()[scan->groups.front().records.front()].channels;
  info.shape = {std::ssize(scan->groups), channels, samples_per_group(*scan)};
  info.chunk = {1, channels, 1};  // A record is read with all its channels.
  return std::make_shared<SampleArray>(std::move(info), scan);
}

io::ArrayPointer trajectory_array(io::ArrayInfo info, const ScanPointer& scan, std::int64_t sets,
                                  int first_column, int columns) {
  info.shape = {sets, samples_per_group(*scan), columns};
  return std::make_shared<TrajectoryArray>(std::move(info), scan, first_column);
}

io::ArrayPointer head_array(io::ArrayInfo info, const ScanPointer& scan, std::int64_t sets,
                            HeadFunction function) {
  info.shape = {sets, samples_per_group(*scan), 1};
  return std::make_shared<HeadArray>(std::move(info), scan, std::move(function));
}

io::ArrayPointer weight_array(io::ArrayInfo info, const ScanPointer& scan, std::int64_t sets,
                              std::optional<int> column) {
  io::ArrayPointer stored = column ? trajectory_array(info, scan, sets, *column, 1) : nullptr;
  info.shape = {sets, samples_per_group(*scan)};
  return std::make_shared<WeightArray>(std::move(info), scan, std::move(stored));
}

}  // namespace nufft::mri
