#pragma once

#include <span>
#include <string>
#include <string_view>

#include "check/report.hpp"

namespace nufft::check {

/// Text that stays text in an element or a quoted attribute.
std::string escaped(std::string_view text);
std::string base64(std::string_view bytes);

struct ChartStyle {
  std::string title;
  std::string x_label;
  bool logarithmic = false;
  bool first_is_dashed = false;
};

/// An inline SVG and its legend. The curves take their colours from the page's classes c0, c1, c2.
std::string chart(std::span<const Curve> curves, const ChartStyle& style);

}  // namespace nufft::check
