#include "fields/radio/formats/stokes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nufft/errors.hpp"

namespace nufft::radio {
namespace {

/// The parameter is `factor` (first + `sign` second) / 2.
struct Recipe {
  std::string_view stokes, first, second;
  double sign;
  std::complex<double> factor;
};

constexpr std::complex<double> minus_i{0, -1};
constexpr Recipe recipes[] = {{"I", "RR", "LL", +1, 1},       {"I", "XX", "YY", +1, 1},
                              {"Q", "RL", "LR", +1, 1},       {"Q", "XX", "YY", -1, 1},
                              {"U", "XY", "YX", +1, 1},       {"U", "RL", "LR", -1, minus_i},
                              {"V", "XY", "YX", -1, minus_i}, {"V", "RR", "LL", -1, 1}};

std::string named(int index, std::span<const std::string_view> names, int code) {
  return index >= 0 && index < std::ssize(names) ? std::string(names[index])
                                                 : fmt::format("code {}", code);
}

}  // namespace

const std::vector<std::string_view> stokes_names{"I", "Q", "U", "V", "RR", "LL", "XX", "YY"};

std::string correlation_from_fits(int code) {
  constexpr std::string_view names[] = {"YX", "XY", "YY", "XX", "LR", "RL", "LL",
                                        "RR", "0",  "I",  "Q",  "U",  "V"};
  return named(std::clamp(code, -99, 99) + 8, names, code);
}

std::string correlation_from_casa(int code) {
  constexpr std::string_view names[] = {"0",  "I",  "Q",  "U",  "V",  "RR", "RL",
                                        "LR", "LL", "XX", "XY", "YX", "YY"};
  return named(code, names, code);
}

Hands choose_hands(std::string_view stokes, std::span<const std::string> correlations,
                   bool are_summed, std::string_view file) {
  const auto place = [&](std::string_view name) {
    return static_cast<int>(std::ranges::find(correlations, name) - correlations.begin());
  };
  const auto count = static_cast<int>(correlations.size());
  if (const int own = place(stokes); own < count) return {own, own};
  std::vector<std::string> needed;
  for (const Recipe& recipe : recipes) {
    if (recipe.stokes != stokes) continue;
    const std::complex<double> factor = recipe.factor * (are_summed ? 1.0 : 0.5);
    const Hands hands{place(recipe.first), place(recipe.second), factor, factor * recipe.sign};
    if (hands.first < count && hands.second < count) return hands;
    needed.push_back(fmt::format("{} and {}", recipe.first, recipe.second));
  }
  if (needed.empty()) needed.emplace_back(stokes);
  throw InputError(fmt::format(
      "{} holds the correlations {}, but radio.stokes = \"{}\" needs {}; one parallel hand, such "
      "as \"RR\" or \"XX\", can be imaged on its own",
      file, fmt::join(correlations, ", "), stokes, fmt::join(needed, ", or ")));
}

}  // namespace nufft::radio
