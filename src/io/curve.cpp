#include "io/curve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace nufft::io {
namespace {

using Canvas = Picture<std::uint8_t>;

constexpr std::int64_t curve_height = 304;
constexpr std::int64_t left_margin = 112;
constexpr std::int64_t right_margin = 64;
constexpr std::int64_t top_margin = 40;
constexpr std::int64_t bottom_margin = 56;
constexpr std::int64_t baseline = top_margin + curve_height;
constexpr std::int64_t tick_length = 5;

constexpr std::string_view characters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ+-./()";
/// Each glyph is 5 dots wide and 7 tall. A row is one digit in base 32, with the left dot highest.
constexpr std::string_view glyphs[] = {
    "EHHHHHE", "4C4444E", "EH1248V", "U11E11U", "26AIV22", "VGU11HE", "EGGUHHE",
    "V124444", "EHHEHHE", "EHHF11E", "EHHVHHH", "UHHUHHU", "EHGGGHE", "UHHHHHU",
    "VGGUGGV", "VGGUGGG", "EHGJHHE", "HHHVHHH", "E44444E", "11111HE", "HIKOKIH",
    "GGGGGGV", "HRLLHHH", "HPLJHHH", "EHHHHHE", "UHHUGGG", "EHHHLID", "UHHUKIH",
    "FGGE11U", "V444444", "HHHHHHE", "HHHHAA4", "HHHLLRH", "HHA4AHH", "HHA4444",
    "V1248GV", "044V440", "000V000", "00000CC", "11248GG", "2488842", "8422248"};
constexpr std::int64_t dot = 2;  ///< Pixels.
constexpr std::int64_t glyph_pitch = 6 * dot;
constexpr std::int64_t glyph_height = 7 * dot;

void fill(Canvas& canvas, std::int64_t top, std::int64_t left, std::int64_t rows,
          std::int64_t columns, std::uint8_t grey) {
  for (std::int64_t row = std::max<std::int64_t>(top, 0); row < std::min(top + rows, canvas.rows);
       ++row) {
    for (std::int64_t column = std::max<std::int64_t>(left, 0);
         column < std::min(left + columns, canvas.columns); ++column) {
      canvas.at(row, column) = grey;
    }
  }
}

std::int64_t width_of(std::string_view text) { return std::ssize(text) * glyph_pitch - dot; }

void write_text(Canvas& canvas, std::int64_t top, std::int64_t left, std::string_view text) {
  for (const unsigned char letter : text) {
    const std::size_t glyph = characters.find(static_cast<char>(std::toupper(letter)));
    for (int row = 0; row < 7 && glyph != std::string_view::npos; ++row) {
      const char digit = glyphs[glyph][row];
      const int dots = digit <= '9' ? digit - '0' : digit - 'A' + 10;
      for (int column = 0; column < 5; ++column) {
        if ((dots & (16 >> column)) != 0)
          fill(canvas, top + row * dot, left + column * dot, dot, dot, 0);
      }
    }
    left += glyph_pitch;
  }
}

/// Calls `mark(share of the axis, text)` at the multiples of 1, 2 or 5 times a power of ten, at
/// most `most` steps of which span the axis.
template <typename Mark>
void for_each_tick(const CurveAxis& axis, int most, const Mark& mark) {
  const double span = std::fabs(axis.high - axis.low);
  if (!std::isnormal(span)) return mark(0.0, fmt::format("{:g}", axis.low));
  const double power = std::pow(10.0, std::floor(std::log10(span / most)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    if (span <= most * factor * power) step = factor * power;
  }
  const double first = std::ceil(std::min(axis.low, axis.high) / step);
  for (int tick = 0; tick <= most; ++tick) {
    const double value = (first + tick) * step;
    const double share = (value - axis.low) / (axis.high - axis.low);
    if (share > -1e-9 && share < 1 + 1e-9) mark(share, fmt::format("{:.7g}", value + 0.0));
  }
}

void draw_axes(Canvas& canvas, const CurveAxis& across, const CurveAxis& upward) {
  fill(canvas, top_margin, left_margin - 1, curve_height + 2, 1, 0);
  fill(canvas, baseline + 1, left_margin, 1, curve_width, 0);
  for_each_tick(across, 8, [&](double share, const std::string& text) {
    const std::int64_t column = left_margin + std::llround(share * (curve_width - 1));
    fill(canvas, baseline + 1, column, tick_length, 1, 0);
    write_text(canvas, baseline + 2 * tick_length, column - width_of(text) / 2, text);
  });
  for_each_tick(upward, 6, [&](double share, const std::string& text) {
    const std::int64_t row = baseline - std::llround(share * curve_height);
    fill(canvas, row, left_margin - 1 - tick_length, 1, tick_length, 0);
    write_text(canvas, row - glyph_height / 2, left_margin - 2 * tick_length - width_of(text),
               text);
  });
  write_text(canvas, canvas.rows - glyph_height - 8,
             left_margin + (curve_width - width_of(across.label)) / 2, across.label);
  write_text(canvas, 8, 8, upward.label);
}

}  // namespace

Canvas draw_curve(const std::vector<double>& levels, const CurveAxis& across,
                  const CurveAxis& upward) {
  const std::int64_t count = std::ssize(levels);
  const auto row_at = [&](std::int64_t column) {
    const double position = static_cast<double>(column * (count - 1)) / (curve_width - 1);
    const auto left = static_cast<std::int64_t>(position);
    const double level =
        std::lerp(levels[left], levels[std::min(left + 1, count - 1)], position - left);
    return baseline - std::llround(level * curve_height);
  };
  Canvas canvas(baseline + bottom_margin, left_margin + curve_width + right_margin, 255);
  for (std::int64_t column = 0; column < curve_width; ++column) {
    const std::int64_t here = row_at(column);
    const std::int64_t before = row_at(std::max<std::int64_t>(column - 1, 0));
    const std::int64_t top = std::min(here, before);
    fill(canvas, top, left_margin + column, baseline - top + 1, 1, 215);
    fill(canvas, top, left_margin + column, std::abs(here - before) + 1, 1, 0);
  }
  draw_axes(canvas, across, upward);
  return canvas;
}

Canvas draw_dots(const std::vector<std::pair<double, double>>& dots, const CurveAxis& across,
                 const CurveAxis& upward) {
  Canvas canvas(baseline + bottom_margin, left_margin + curve_width + right_margin, 255);
  const auto pixels = [](double value, const CurveAxis& axis, double length) {
    const double share = (value - axis.low) / (axis.high - axis.low);
    return std::llround((share > 0 ? std::min(share, 1.0) : 0) * length);
  };
  for (const auto& [x, y] : dots) {
    fill(canvas, baseline - pixels(y, upward, curve_height) - 1,
         left_margin + pixels(x, across, curve_width - 1) - 1, 3, 3, 0);
  }
  draw_axes(canvas, across, upward);
  return canvas;
}

}  // namespace nufft::io
