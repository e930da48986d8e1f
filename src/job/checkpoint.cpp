#include "job/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/build_info.hpp"
#include "job/file.hpp"
#include "job/packet.hpp"

namespace nufft::job {
namespace {

namespace fs = std::filesystem;

/// Another version may round differently, so it does not go on from this one's pieces.
std::uint64_t format_mark() {
  return stable_hash(fmt::format("nufft checkpoint 1, {}, {}", version_text, sizeof(Schedule)));
}

/// The packed Checkpoint and the two sums follow it.
struct Header {
  std::uint64_t mark = 0, checksum = 0;
  std::int64_t packed_bytes = 0, term_bytes = 0, square_bytes = 0;
};

template <typename Number>
std::int64_t bytes_of(const std::vector<Number>& numbers) {
  return std::ssize(numbers) * std::int64_t{sizeof(Number)};
}

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw InputError(fmt::format("cannot resume: {} {}; run without --resume to start again",
                               path.string(), problem));
}

}  // namespace

std::uint64_t stable_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

void save_checkpoint(const fs::path& path, const Checkpoint& checkpoint, const PartialSums& sums,
                     bool durably) {
  const std::string packed = pack(checkpoint);
  const Header header{format_mark(), stable_hash(packed), std::ssize(packed), bytes_of(sums.terms),
                      bytes_of(sums.squares)};
  const fs::path temporary = fs::path(path) += ".new";
  const File file(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  std::int64_t offset = 0;
  const auto append = [&](const void* from, std::int64_t bytes) {
    file.write(offset, from, bytes);
    offset += bytes;
  };
  append(&header, sizeof header);
  append(packed.data(), header.packed_bytes);
  append(sums.terms.data(), header.term_bytes);
  append(sums.squares.data(), header.square_bytes);
  if (durably) file.sync();
  fs::rename(temporary, path);
}

std::optional<Checkpoint> load_checkpoint(const fs::path& path, PartialSums* sums) {
  std::error_code absent;
  if (fs::file_size(path, absent) == 0 || absent) return std::nullopt;
  const File file(path, O_RDONLY);
  std::int64_t offset = 0;
  const auto read = [&](void* to, std::int64_t bytes) {
    file.read(offset, to, bytes);
    offset += bytes;
  };
  Header header;
  const std::int64_t rest = file.size() - std::int64_t{sizeof header};
  if (rest < 0) refuse(path, "is damaged");
  read(&header, sizeof header);
  if (header.mark != format_mark()) refuse(path, "is damaged, or from another version of nufft");
  for (const std::int64_t bytes : {header.packed_bytes, header.term_bytes, header.square_bytes}) {
    if (bytes < 0 || bytes > rest) refuse(path, "is damaged");
  }
  if (header.packed_bytes + header.term_bytes + header.square_bytes != rest)
    refuse(path, "is damaged");
  std::string packed(header.packed_bytes, '\0');
  read(packed.data(), header.packed_bytes);
  if (stable_hash(packed) != header.checksum) refuse(path, "is damaged");
  if (sums != nullptr) {
    sums->terms.resize(header.term_bytes / sizeof(std::complex<double>));
    sums->squares.resize(header.square_bytes / sizeof(double));
    read(sums->terms.data(), bytes_of(sums->terms));
    read(sums->squares.data(), bytes_of(sums->squares));
  }
  return unpack<Checkpoint>(packed);
}

}  // namespace nufft::job
