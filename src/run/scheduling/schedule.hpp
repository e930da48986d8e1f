#pragma once

#include <cstdint>

#include "run/task.hpp"

namespace nufft::run {

/// How many blocks of this size make the total.
inline std::int64_t blocks(std::int64_t total, std::int64_t size) {
  return size > 0 ? divide_up(total, size) : 0;
}

/// How a job is cut. Pieces are numbered with the terms running fastest and the outputs slowest,
/// and are always collected in that order, whoever computes them.
struct Schedule {
  Extent total{};
  Extent piece{};
  /// Its piece is `piece` before that was cut down to give every worker a share, so that the window
  /// and the grid do not depend on the number of workers.
  Setting setting{};
  int slots = 1;  ///< Pieces that a worker has under way at once.
  /// The pieces cut across compressed chunks, which are therefore unpacked to a scratch file.
  bool unpacks = false;
  double host_bytes = 0;
  double device_bytes = 0;

  /// Where a job was resumed with another size of piece: what was left of the piece under way, and
  /// how many came before. Piece 0 starts there. Its items or outputs may be none.
  Piece start{};
  std::int64_t earlier_pieces = 0;

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] Piece at(std::int64_t index) const;
  /// The rest of the job, after `finished` of these pieces, cut as `other` cuts it. Sums that are
  /// under way are kept if their items and outputs fit in one of its pieces, and else begun again.
  [[nodiscard]] Schedule recut(std::int64_t finished, Schedule other) const;
};

}  // namespace nufft::run
