#include "job/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>

#include "core/build_info.hpp"
#include "job/file.hpp"
#include "job/packet.hpp"

namespace nufft::job {
namespace {

namespace fs = std::filesystem;

constexpr const char* durable_name = "state";
constexpr const char* latest_name = "latest";
constexpr const char* temporary_name = "state.new";

/// Another version may round differently, so it does not go on from this one's pieces.
std::uint64_t format_mark(bool durable) {
  std::string boot;
  if (!durable) std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return stable_hash(
      fmt::format("nufft checkpoint 1, {}, {}, {}", version_text, sizeof(Schedule), boot));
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

/// Nothing unless the file is whole, and counts.
std::optional<Checkpoint> load(const fs::path& path, bool durable, PartialSums* sums) {
  const File file(path, O_RDONLY);
  std::int64_t offset = 0;
  const auto read = [&](void* to, std::int64_t bytes) {
    file.read(offset, to, bytes);
    offset += bytes;
  };
  Header header;
  const std::int64_t rest = file.size() - std::int64_t{sizeof header};
  if (rest < 0) return std::nullopt;
  read(&header, sizeof header);
  for (const std::int64_t bytes : {header.packed_bytes, header.term_bytes, header.square_bytes}) {
    if (bytes < 0 || bytes > rest) return std::nullopt;
  }
  if (header.mark != format_mark(durable) ||
      header.packed_bytes + header.term_bytes + header.square_bytes != rest) {
    return std::nullopt;
  }
  std::string packed(header.packed_bytes, '\0');
  read(packed.data(), header.packed_bytes);
  if (stable_hash(packed) != header.checksum) return std::nullopt;
  if (sums != nullptr) {
    sums->terms.resize(header.term_bytes / sizeof(std::complex<double>));
    sums->squares.resize(header.square_bytes / sizeof(double));
    read(sums->terms.data(), bytes_of(sums->terms));
    read(sums->squares.data(), bytes_of(sums->squares));
  }
  return unpack<Checkpoint>(packed);
}

}  // namespace

std::uint64_t stable_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

void save_checkpoint(const fs::path& folder, const Checkpoint& checkpoint, const PartialSums& sums,
                     bool durably) {
  const std::string packed = pack(checkpoint);
  const Header header{format_mark(durably), stable_hash(packed), std::ssize(packed),
                      bytes_of(sums.terms), bytes_of(sums.squares)};
  const File file(folder / temporary_name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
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
  fs::rename(folder / temporary_name, folder / (durably ? durable_name : latest_name));
  if (durably) fs::remove(folder / latest_name);
}

std::optional<Checkpoint> load_checkpoint(const fs::path& folder, PartialSums* sums) {
  if (fs::exists(folder / latest_name)) {
    if (auto latest = load(folder / latest_name, false, sums)) return latest;
  }
  if (!fs::exists(folder / durable_name)) return std::nullopt;
  if (auto durable = load(folder / durable_name, true, sums)) return durable;
  throw InputError(fmt::format(
      "cannot resume: {} is damaged, or from another version of nufft; run without --resume to "
      "start again",
      (folder / durable_name).string()));
}

bool has_checkpoint(const fs::path& folder) {
  return fs::exists(folder / durable_name) || fs::exists(folder / latest_name);
}

void remove_checkpoints(const fs::path& folder) {
  for (const char* name : {durable_name, latest_name, temporary_name}) fs::remove(folder / name);
}

}  // namespace nufft::job
