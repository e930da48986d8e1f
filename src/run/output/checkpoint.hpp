#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/output/identity.hpp"
#include "run/scheduling/schedule.hpp"

namespace nufft::run {

/// How far an unfinished result has got.
struct Checkpoint {
  Identity identity{};
  Schedule schedule{};
  std::int64_t data_offset = 0;  ///< Of the numbers in the result file.
  int ranks = 1;                 ///< As the result file has it.
  std::int64_t finished = 0;     ///< Pieces.
  std::map<std::string, std::int64_t> warnings{};

  // Format 1 had none of these.
  std::int64_t logged_writes = 0;  ///< Records of the WriteLog.
  /// How many of them came before the outputs that are under way.
  std::int64_t writes_before_outputs = 0;
  double energy = 0;           ///< The squared norm of the finished outputs.
  double expected_energy = 0;  ///< The sum of `Outcome::expected_energy`.
};

/// What the finished pieces have added up and is not yet in the result file.
struct PartialSums {
  std::vector<std::complex<double>> terms;  ///< [items, outputs] of a piece; or empty.
  std::vector<double> squares;              ///< [outputs] of a piece; or empty.
};

/// Saves into a work folder, all at once. A durable checkpoint waits for the disk and survives a
/// power failure. Any other counts only until this host restarts, since it relies on its cache.
void save_checkpoint(const std::filesystem::path& folder, Checkpoint checkpoint,
                     const PartialSums& sums, bool durably);
/// The furthest one that counts and is undamaged, if there is one. Of its Hardware it has only
/// `is_gpu`, and the CPU's `threads` and `vector_bytes`.
std::optional<Checkpoint> load_checkpoint(const std::filesystem::path& folder,
                                          PartialSums* sums = nullptr);
bool has_checkpoint(const std::filesystem::path& folder);
void remove_checkpoints(const std::filesystem::path& folder);

/// FNV-1a, which unlike std::hash is the same in every build.
std::uint64_t stable_hash(std::string_view bytes);

}  // namespace nufft::run
