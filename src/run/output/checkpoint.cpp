#include "run/output/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <fstream>

#include "io/posix_file.hpp"
#include "run/output/write_log.hpp"
#include "run/packet.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;

constexpr const char* durable_name = "state";
constexpr const char* latest_name = "latest";
constexpr const char* temporary_name = "state.new";

constexpr int current_format = 2;

/// A Schedule as every format stores it. Files hold these very bytes, so it must never change.
struct StoredSchedule {
  Extent total, piece;
  bool is_gpu;
  std::int32_t threads, vector_bytes;
  std::array<std::byte, 28> unused;
  bool direct;
  Extent planned_piece;
  double allowed_bytes;
  std::int32_t slots;
  bool unpacks;
  double host_bytes, device_bytes;
};
static_assert(sizeof(StoredSchedule) == 152);

/// Lists what a format stores, for packing and unpacking alike.
void visit_checkpoint(auto& visit, int format, Checkpoint& checkpoint,
                      std::uint32_t& sums_checksum) {
  Schedule& schedule = checkpoint.schedule;
  Setting& setting = schedule.setting;
  Hardware& hardware = setting.hardware;
  StoredSchedule stored{schedule.total,       schedule.piece,        hardware.is_gpu,
                        hardware.threads,     hardware.vector_bytes, {},
                        setting.direct,       setting.piece,         setting.device_bytes,
                        schedule.slots,       schedule.unpacks,      schedule.host_bytes,
                        schedule.device_bytes};
  visit(checkpoint.identity, stored, checkpoint.data_offset, checkpoint.ranks, checkpoint.finished,
        checkpoint.warnings);
  schedule.total = stored.total;
  schedule.piece = stored.piece;
  hardware = {
      .is_gpu = stored.is_gpu, .threads = stored.threads, .vector_bytes = stored.vector_bytes};
  setting = {hardware, stored.direct, stored.planned_piece, stored.allowed_bytes};
  schedule.slots = stored.slots;
  schedule.unpacks = stored.unpacks;
  schedule.host_bytes = stored.host_bytes;
  schedule.device_bytes = stored.device_bytes;
  if (format == 1) return;
  visit(schedule.start, schedule.earlier_pieces, checkpoint.logged_writes,
        checkpoint.writes_before_outputs, checkpoint.energy, checkpoint.expected_energy,
        sums_checksum);
}

/// A checkpoint that is not durable bears the mark of this boot of this host.
std::uint64_t format_mark(int format, bool durable) {
  std::string boot;
  if (!durable) std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return stable_hash(format == 1 ? "nufft checkpoint 1, 0.1.0, 152, " + boot
                                 : fmt::format("nufft checkpoint {}, {}", format, boot));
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

std::uint32_t checksum_of(const PartialSums& sums) {
  return checksum(checksum(0, sums.terms.data(), bytes_of(sums.terms)), sums.squares.data(),
                  bytes_of(sums.squares));
}

/// Nothing unless the file is whole, and counts.
std::optional<Checkpoint> load(const fs::path& path, bool durable, PartialSums* sums) {
  const io::File file(path, O_RDONLY);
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
  const int format = header.mark == format_mark(1, durable) ? 1 : current_format;
  if (header.mark != format_mark(format, durable) ||
      header.packed_bytes + header.term_bytes + header.square_bytes != rest) {
    return std::nullopt;
  }
  std::string packed(header.packed_bytes, '\0');
  read(packed.data(), header.packed_bytes);
  if (stable_hash(packed) != header.checksum) return std::nullopt;
  Checkpoint checkpoint;
  std::uint32_t sums_checksum = 0;
  Unpacker unpacker(packed);
  visit_checkpoint(unpacker, format, checkpoint, sums_checksum);
  if (sums != nullptr) {
    sums->terms.resize(header.term_bytes / sizeof(std::complex<double>));
    sums->squares.resize(header.square_bytes / sizeof(double));
    read(sums->terms.data(), bytes_of(sums->terms));
    read(sums->squares.data(), bytes_of(sums->squares));
    if (format > 1 && checksum_of(*sums) != sums_checksum) return std::nullopt;
  }
  return checkpoint;
}

}  // namespace

std::uint64_t stable_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

void save_checkpoint(const fs::path& folder, Checkpoint checkpoint, const PartialSums& sums,
                     bool durably) {
  std::uint32_t sums_checksum = checksum_of(sums);
  Packer packer;
  visit_checkpoint(packer, current_format, checkpoint, sums_checksum);
  const std::string& packed = packer.bytes;
  const Header header{format_mark(current_format, durably), stable_hash(packed), std::ssize(packed),
                      bytes_of(sums.terms), bytes_of(sums.squares)};
  const io::File file(folder / temporary_name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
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
  return load(folder / durable_name, true, sums);
}

bool has_checkpoint(const fs::path& folder) {
  return fs::exists(folder / durable_name) || fs::exists(folder / latest_name);
}

void remove_checkpoints(const fs::path& folder) {
  for (const char* name : {durable_name, latest_name, temporary_name}) fs::remove(folder / name);
}

}  // namespace nufft::run
