// libpng reports an error by a long jump. So the functions that call `setjmp` own nothing, and
// their callers free what libpng holds.

#include "io/picture.hpp"

#include <png.h>

#include <cstdio>
#include <memory>
#include <span>

#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

constexpr const char* maker_key = "Software";
constexpr const char* maker = "nufft";

[[noreturn]] void jump_quietly(png_structp png, png_const_charp) { png_longjmp(png, 1); }
void ignore_warning(png_structp, png_const_charp) {}

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(bytes, bytes + count);
    return;
  } catch (const std::bad_alloc&) {
    png_set_write_fn(png, nullptr, nullptr, nullptr);
  }
  png_error(png, "out of memory");
}

bool write_png(png_structp png, png_infop info, const Picture<std::uint8_t>& picture,
               std::string& bytes) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  png_set_write_fn(png, &bytes, append_bytes, [](png_structp) {});
  png_set_IHDR(png, info, picture.columns, picture.rows, 8, PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_text text{};
  text.compression = PNG_TEXT_COMPRESSION_NONE;
  text.key = const_cast<char*>(maker_key);
  text.text = const_cast<char*>(maker);
  png_set_text(png, info, &text, 1);
  png_write_info(png, info);
  for (std::int64_t row = 0; row < picture.rows; ++row) {
    png_write_row(png, &picture.pixels[row * picture.columns]);
  }
  png_write_end(png, nullptr);
  return true;
}

bool names_maker(png_structp png, png_infop info, std::FILE* stream) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  png_init_io(png, stream);
  png_read_info(png, info);
  png_textp texts = nullptr;
  const int count = png_get_text(png, info, &texts, nullptr);
  for (const png_text& text : std::span(texts, count)) {
    if (std::string_view(text.key) == maker_key && std::string_view(text.text) == maker)
      return true;
  }
  return false;
}

}  // namespace

std::string encode_png(const Picture<std::uint8_t>& picture) {
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, jump_quietly, ignore_warning);
  png_infop info = png_create_info_struct(png);
  std::string bytes;
  const bool is_written = info != nullptr && write_png(png, info, picture, bytes);
  png_destroy_write_struct(&png, &info);
  if (!is_written) throw ResourceError("cannot make the preview: out of memory");
  return bytes;
}

bool is_own_png(const std::filesystem::path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return false;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"),
                                                               std::fclose);
  if (!stream) return false;
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, jump_quietly, ignore_warning);
  png_infop info = png_create_info_struct(png);
  const bool is_own = info != nullptr && names_maker(png, info, stream.get());
  png_destroy_read_struct(&png, &info, nullptr);
  return is_own;
}

}  // namespace nufft::io
