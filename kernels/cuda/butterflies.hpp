#pragma once

// Discrete Fourier transforms of up to 16 numbers in a thread's registers, with the sign -1. Every
// index and every constant is known at compile time.

#include <numbers>
#include <numeric>
#include <type_traits>
#include <utility>

#include "cuda/complex.cuh"

namespace nufft::cuda {

/// Calls `function` with each index below `Count` as a std::integral_constant.
template <typename Function, int... Indices>
NUFFT_HOST_DEVICE void for_constants(Function function, std::integer_sequence<int, Indices...>) {
  (function(std::integral_constant<int, Indices>{}), ...);
}
template <int Count, typename Function>
NUFFT_HOST_DEVICE void for_constants(Function function) {
  for_constants(function, std::make_integer_sequence<int, Count>{});
}

/// cos(2 pi part / whole), by a series over at most an eighth of a turn.
constexpr double cosine_of_turns(int part, int whole) {
  part = (part % whole + whole) % whole;
  if (2 * part > whole) return cosine_of_turns(whole - part, whole);
  if (4 * part > whole) return -cosine_of_turns(whole - 2 * part, 2 * whole);
  const bool as_sine = 8 * part > whole;
  const double angle = std::numbers::pi * (as_sine ? whole - 4 * part : 4 * part) / (2 * whole);
  double sum = 1;
  for (int power = as_sine ? 21 : 20; power > 1; power -= 2)
    sum = 1 - sum * angle * angle / (power * (power - 1));
  return as_sine ? angle * sum : sum;
}

template <int Part, int Whole>
inline constexpr double cosine_of = cosine_of_turns(Part, Whole);
template <int Part, int Whole>
inline constexpr double sine_of = cosine_of_turns(4 * Part - Whole, 4 * Whole);

/// value exp(-2 pi i Part / Whole)
template <int Part, int Whole, typename Real>
NUFFT_HOST_DEVICE Pair<Real> turned(Pair<Real> value) {
  if constexpr (Part == 0) {
    return value;
  } else if constexpr (4 * Part == Whole) {
    return {value.imaginary, -value.real};
  } else {
    return value * Pair<Real>{static_cast<Real>(cosine_of<Part, Whole>),
                              static_cast<Real>(-sine_of<Part, Whole>)};
  }
}

/// Outputs k and Radix - k share the sums and differences of mirrored inputs.
template <int Radix, typename Real>
NUFFT_HOST_DEVICE void odd_butterfly(Pair<Real> (&values)[Radix]) {
  constexpr int half = Radix / 2;
  const Pair<Real> first = values[0];
  Pair<Real> sums[half];
  Pair<Real> differences[half];
  for (int input = 0; input < half; ++input) {
    sums[input] = values[input + 1] + values[Radix - 1 - input];
    differences[input] = values[input + 1] - values[Radix - 1 - input];
    values[0] = values[0] + sums[input];
  }
  for_constants<half>([&](auto output) {
    constexpr int frequency = decltype(output)::value + 1;
    Pair<Real> even = first;
    Pair<Real> odd = differences[0] * static_cast<Real>(sine_of<frequency, Radix>);
    for_constants<half>([&](auto index) {
      constexpr int input = decltype(index)::value;
      constexpr int part = frequency * (input + 1);
      add_scaled(even, sums[input], static_cast<Real>(cosine_of<part, Radix>));
      if (input > 0) add_scaled(odd, differences[input], static_cast<Real>(sine_of<part, Radix>));
    });
    values[frequency] = even + turned<1, 4>(odd);
    values[Radix - frequency] = even - turned<1, 4>(odd);
  });
}

/// A composite radix is done as a table: down its columns, and then along its rows. Where the two
/// lengths share no factor, a suitable order of the numbers leaves nothing to turn in between.
template <int Radix, typename Real>
NUFFT_HOST_DEVICE void butterfly(Pair<Real> (&values)[Radix]) {
  constexpr int rows = Radix % 4 == 0 && Radix > 4 ? 4
                       : Radix % 2 == 0            ? 2
                       : Radix % 3 == 0            ? 3
                                                   : 1;
  constexpr int columns = Radix / rows;
  if constexpr (Radix == 2) {
    const Pair<Real> sum = values[0] + values[1];
    values[1] = values[0] - values[1];
    values[0] = sum;
  } else if constexpr (rows > 1 && columns > 1) {
    constexpr bool coprime = std::gcd(rows, columns) == 1;
    Pair<Real> table[rows][columns];
    for_constants<columns>([&](auto column) {
      constexpr int across = decltype(column)::value;
      Pair<Real> line[rows];
      for (int row = 0; row < rows; ++row)
        line[row] = values[(row * columns + across * (coprime ? rows : 1)) % Radix];
      butterfly(line);
      for_constants<rows>([&](auto row) {
        constexpr int down = decltype(row)::value;
        table[down][across] = turned<(coprime ? 0 : down * across), Radix>(line[down]);
      });
    });
    for_constants<rows>([&](auto row) { butterfly(table[decltype(row)::value]); });
    for_constants<Radix>([&](auto output) {
      constexpr int index = decltype(output)::value;
      values[index] = table[index % rows][coprime ? index % columns : index / rows];
    });
  } else if constexpr (Radix > 1) {
    odd_butterfly(values);
  }
}

}  // namespace nufft::cuda
