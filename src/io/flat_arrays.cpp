#include "io/flat_arrays.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "io/blocks.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

class OpenFile {
 public:
  /// Size, inode and time of the last change.
  using Version = std::array<std::int64_t, 4>;

  explicit OpenFile(const std::filesystem::path& path)
      : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { ::close(descriptor_); }

  [[nodiscard]] Version version() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) fail();
    return {status.st_size, static_cast<std::int64_t>(status.st_ino), status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec};
  }

  void read(std::int64_t offset, std::int64_t bytes, std::byte* out) const {
    for (std::int64_t done = 0; done < bytes;) {
      const ssize_t got = ::pread(descriptor_, out + done, bytes - done, offset + done);
      if (got == 0) throw InputError(fmt::format("{} was cut short while in use", path_.string()));
      if (got < 0 && errno != EINTR) fail();
      done += std::max<ssize_t>(got, 0);
    }
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(
        fmt::format("cannot read {}: {}", path_.string(), std::generic_category().message(errno)));
  }

  std::filesystem::path path_;
  int descriptor_;
};

std::int64_t offset_of(const Shape& index, const Shape& strides) {
  return offset_within({Shape(index.size(), 0), {}}, index, strides);
}

class FileArray final : public EncodedArray {
 public:
  FileArray(const std::filesystem::path& file, std::int64_t offset, ArrayInfo info,
            const Encoding& encoding)
      : EncodedArray(std::move(info), encoding),
        file_(std::filesystem::absolute(file)),
        offset_(offset),
        version_(OpenFile(file).version()) {
    const std::int64_t held = std::max<std::int64_t>(version_[0] - offset, 0);
    if (size() > held / encoding.bytes()) {
      throw InputError(fmt::format("{} is truncated: {} of {} needs more than the {} bytes it has",
                                   name(), format_shape(shape()), encoding.name(), held));
    }
  }

 private:
  /// A gap shorter than this costs less to read than to skip.
  static constexpr std::int64_t page_bytes = 4096;

  void read_stored(const Block& block, std::byte* out) const override {
    const OpenFile file(file_);
    if (file.version() != version_) {
      throw InputError(fmt::format("{} changed while it was being read", file_.string()));
    }
    const Shape strides = dense_strides(shape(), stored_bytes());
    const Shape out_strides = dense_strides(block.count, stored_bytes());

    // One call reads the block's last axes, with any short gaps between their elements.
    std::int64_t run = 1;
    std::int64_t span = stored_bytes();
    for (int axis = rank() - 1; axis >= 0; --axis) {
      if (block.count[axis] == 1) continue;
      if (strides[axis] - span >= page_bytes) break;
      const bool has_gaps = strides[axis] != run * stored_bytes();
      const std::int64_t taken =
          has_gaps ? std::clamp<std::int64_t>(slab_bytes / strides[axis], 1, block.count[axis])
                   : block.count[axis];
      run *= taken;
      span += (taken - 1) * strides[axis];
      if (taken < block.count[axis]) break;
    }

    Scratch scratch;
    for_each_slab(block, chunk(), run, [&](const Block& slab) {
      std::byte* place = out + offset_within(block, slab.start, out_strides);
      const std::int64_t first = offset_ + offset_of(slab.start, strides);
      std::int64_t bytes = stored_bytes();
      for (int axis = 0; axis < rank(); ++axis) bytes += (slab.count[axis] - 1) * strides[axis];
      if (bytes == slab.size() * stored_bytes()) return file.read(first, bytes, place);
      std::byte* with_gaps = scratch.hold(bytes);
      file.read(first, bytes, with_gaps);
      copy_strided({with_gaps, strides}, {place, out_strides}, slab.count, stored_bytes());
    });
  }

  std::filesystem::path file_;
  std::int64_t offset_;
  OpenFile::Version version_;
};

class MemoryArray final : public EncodedArray {
 public:
  MemoryArray(std::shared_ptr<const void> bytes, ArrayInfo info, const Encoding& encoding)
      : EncodedArray(std::move(info), encoding), bytes_(std::move(bytes)) {}

 private:
  void read_stored(const Block& block, std::byte* out) const override {
    const Shape strides = dense_strides(shape(), stored_bytes());
    const auto* first = static_cast<const std::byte*>(bytes_.get());
    copy_strided({first + offset_of(block.start, strides), strides},
                 {out, dense_strides(block.count, stored_bytes())}, block.count, stored_bytes());
  }

  std::shared_ptr<const void> bytes_;
};

}  // namespace

ArrayPointer array_in_file(const std::filesystem::path& file, std::int64_t offset, ArrayInfo info,
                           const Encoding& encoding) {
  return std::make_shared<FileArray>(file, offset, std::move(info), encoding);
}

ArrayPointer array_in_memory(std::shared_ptr<const void> bytes, ArrayInfo info,
                             const Encoding& encoding) {
  return std::make_shared<MemoryArray>(std::move(bytes), std::move(info), encoding);
}

ArrayPointer array_over(const void* numbers, Element element, const Shape& shape) {
  return array_in_memory({std::shared_ptr<const void>(), numbers},
                         {.name = "an array in memory", .shape = shape}, Encoding::of(element));
}

}  // namespace nufft::io
