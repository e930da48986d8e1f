#include "config/nearest_key.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace nufft {
namespace {

/// What FINUFFT, ducc0, SigPy and the like call the same things.
constexpr std::pair<std::string_view, std::string_view> other_names[] = {
    {"eps", "transform.tolerance"},
    {"epsilon", "transform.tolerance"},
    {"accuracy", "transform.tolerance"},
    {"upsampfac", "transform.oversampling"},
    {"sigma", "transform.oversampling"},
    {"modeord", "transform.mode_order"},
    {"fft_order", "transform.mode_order"},
    {"dtype", "transform.precision"},
    {"shape", "transform.modes"},
    {"size", "transform.modes"},
    {"grid_shape", "transform.modes"},
    {"coord", "input.points"},
    {"coords", "input.points"},
    {"traj", "input.points"},
    {"trajectory", "input.points"},
    {"data", "input.values"},
    {"dcf", "input.weights"},
    {"mps", "input.coil_maps"},
    {"sensitivities", "input.coil_maps"},
    {"max_iter", "solver.iterations"},
    {"maxiter", "solver.iterations"},
    {"lambda", "solver.regularization"},
    {"lamda", "solver.regularization"},
};

/// Levenshtein's distance, blind to case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[column - 1]) ? 0 : 1);
      diagonal =
          std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

}  // namespace

std::string_view nearest_key(std::string_view word, std::span<const std::string_view> keys) {
  word = word.substr(0, 100);
  for (const auto& [name, key] : other_names) {
    if (edit_distance(last_part(word), name) == 0) return key;
  }
  // The part after the table counts most, so that a key in the wrong table finds its own. A
  // shortened name, such as "tol", is as good as one slip.
  const auto distance = [&](std::string_view candidate) {
    const std::string_view typed = last_part(word);
    const std::string_view meant = last_part(candidate);
    const std::size_t slips = edit_distance(typed, meant);
    const bool shortened = slips > 0 && typed.size() >= 3 && meant.starts_with(typed);
    return std::pair(shortened ? 1 : slips, edit_distance(word, candidate));
  };
  return *std::ranges::min_element(keys, {}, distance);
}

}  // namespace nufft
