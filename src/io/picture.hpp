// Grey pictures in memory, and as PNG files.

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace nufft::io {

template <typename Pixel>
struct Picture {
  Picture(std::int64_t row_count, std::int64_t column_count, Pixel fill)
      : rows(row_count), columns(column_count), pixels(rows * columns, fill) {}
  Pixel& at(std::int64_t row, std::int64_t column) { return pixels[row * columns + column]; }

  std::int64_t rows;
  std::int64_t columns;
  std::vector<Pixel> pixels;
};

/// The bytes of a PNG file, with a text chunk that names this program as its maker.
std::string encode_png(const Picture<std::uint8_t>& picture);

/// Whether a file is a PNG with that chunk, which a later run may therefore replace.
bool is_own_png(const std::filesystem::path& file);

}  // namespace nufft::io
