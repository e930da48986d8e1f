#include "check/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "core/text.hpp"

namespace nufft::check {
namespace {

constexpr double left = 46, right = 388, top = 10, bottom = 204;

/// Maps values from `low` to `high` onto pixels from `start` to `end`.
struct Scale {
  double start, end;
  double low = HUGE_VAL, high = -HUGE_VAL;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  [[nodiscard]] double operator()(double value) const {
    return start + (end - start) * (value - low) / (high - low);
  }

  /// About five round values.
  [[nodiscard]] std::vector<double> ticks(double least_step) const {
    const double rough = (high - low) / 5;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double step = std::max(least_step, decade * (rough > 5 * decade   ? 10
                                                       : rough > 2 * decade ? 5
                                                       : rough > decade     ? 2
                                                                            : 1));
    std::vector<double> values;
    for (auto count = std::llround(std::ceil(low / step));
         static_cast<double>(count) * step <= high; ++count)
      values.push_back(static_cast<double>(count) * step);
    return values;
  }
};

std::string axes(const Scale& x, const Scale& y, const ChartStyle& style) {
  std::string svg;
  for (const double tick : y.ticks(style.logarithmic ? 1 : 0)) {
    svg += fmt::format(
        R"(<path class="rule" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}{:g}</text>)",
        left, y(tick), right, left - 6, y(tick) + 4, style.logarithmic ? "1e" : "", tick);
  }
  for (const double tick : x.ticks(1)) {
    svg += fmt::format(
        R"(<path class="rule" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4:g}</text>)",
        x(tick), top, bottom, bottom + 16, tick);
  }
  return svg + fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)",
                           (left + right) / 2, bottom + 34, escaped(style.x_label));
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char character : valid_utf8(text)) {
    if (std::string_view("&<>\"'").find(character) == std::string_view::npos) {
      safe += character;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(character));
    }
  }
  return safe;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t index = 0; index < group.size(); ++index)
      bits |= std::uint32_t{static_cast<unsigned char>(group[index])} << (16 - 8 * index);
    for (std::size_t index = 0; index < 4; ++index)
      text += index <= group.size() ? digits[bits >> (18 - 6 * index) & 63] : '=';
  }
  return text;
}

std::string chart(std::span<const Curve> curves, const ChartStyle& style) {
  const auto height = [&](double value) { return style.logarithmic ? std::log10(value) : value; };
  Scale x{left, right};
  Scale y{bottom, top};
  for (const Curve& curve : curves) {
    for (const auto& [place, value] : curve.points) {
      x.include(place);
      if (std::isfinite(height(value))) y.include(height(value));
    }
  }
  if (!(y.low <= y.high)) y.include(0);
  y.low = style.logarithmic ? std::floor(y.low) : 0;
  y.high = style.logarithmic ? std::max(std::ceil(y.high), y.low + 1) : std::max(y.high, 1.0);
  x.high = std::max(x.high, x.low + 1);

  const std::string svg = fmt::format(R"(<svg viewBox="0 0 400 244" role="img" aria-label="{}">{})",
                                      escaped(style.title), axes(x, y, style));
  std::string legend;
  std::array<std::string, 2> layers;
  for (std::size_t index = 0; index < curves.size(); ++index) {
    // The dashed line lies on top, and c1 is thinner than c0, so that lines which coincide all
    // show.
    const bool is_dashed = style.first_is_dashed && index == 0;
    std::string& layer = layers[is_dashed ? 1 : 0];
    const std::string classes =
        is_dashed ? "dashed" : fmt::format("c{}", index - (style.first_is_dashed ? 1 : 0));
    layer += fmt::format(R"(<polyline class="{}" points=")", classes);
    for (const auto& [place, value] : curves[index].points) {
      if (std::isfinite(height(value)))
        layer += fmt::format("{:.1f},{:.1f} ", x(place), y(height(value)));
    }
    layer += R"("/>)";
    legend += fmt::format(
        R"(<li><svg viewBox="0 0 24 8"><polyline class="{}" points="0,4 24,4"/></svg>{}</li>)",
        classes, escaped(curves[index].label));
  }
  return fmt::format(R"({}</svg><ul class="legend">{}</ul>)", svg + layers[0] + layers[1], legend);
}

}  // namespace nufft::check
