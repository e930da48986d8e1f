#include "run/scheduling/schedule.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace nufft::run {

namespace {

/// The rest of the sum under way, the other items of its outputs, and all later outputs.
std::array<Piece, 3> regions_of(const Schedule& schedule) {
  const Extent& total = schedule.total;
  const auto& [items, terms, outputs] = schedule.start;
  return {{{items, {terms.first, total.terms - terms.first}, outputs},
           {{items.end(), total.items - items.end()}, {0, total.terms}, outputs},
           {{0, total.items}, {0, total.terms}, {outputs.end(), total.outputs - outputs.end()}}}};
}

std::int64_t pieces_in(const Piece& region, const Extent& piece) {
  // With no terms at all, the sum is still a piece: of zeros.
  return checked_product(
      {blocks(region.items.count, piece.items), blocks(region.outputs.count, piece.outputs),
       std::max<std::int64_t>(blocks(region.terms.count, piece.terms), 1)},
      "the job's pieces");
}

}  // namespace

std::int64_t Schedule::count() const {
  std::int64_t pieces = 0;
  for (const Piece& region : regions_of(*this)) pieces += pieces_in(region, piece);
  return pieces;
}

Piece Schedule::at(std::int64_t index) const {
  const auto next = [&](const Range& whole, std::int64_t size) {
    const std::int64_t count = std::max<std::int64_t>(blocks(whole.count, size), 1);
    const std::int64_t first = index % count * size;
    index /= count;
    return Range{whole.first + first, std::min(size, whole.count - first)};
  };
  for (const Piece& region : regions_of(*this)) {
    if (const std::int64_t pieces = pieces_in(region, piece); index >= pieces) {
      index -= pieces;
      continue;
    }
    const Range terms = next(region.terms, piece.terms);
    const Range items = next(region.items, piece.items);
    return {items, terms, next(region.outputs, piece.outputs)};
  }
  throw std::logic_error("the schedule has no such piece");
}

Schedule Schedule::recut(std::int64_t finished, Schedule other) const {
  Piece& next = other.start = at(finished);
  if (next.outputs.count > other.piece.outputs) {
    next = {{}, {}, {next.outputs.first, 0}};
  } else if (next.items.count > other.piece.items) {
    next = {{next.items.first, 0}, {}, next.outputs};
  }
  const bool keeps_any = next.items.first + next.terms.first + next.outputs.first > 0;
  other.earlier_pieces = keeps_any ? earlier_pieces + finished : 0;
  return other;
}

}  // namespace nufft::run
