// BART's files: NAME.cfl holds complex single-precision numbers, and NAME.hdr their sizes, as text
// in sections that each begin with a line such as "# Dimensions".

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "fields/mri/formats/formats.hpp"
#include "io/axes.hpp"
#include "io/endings.hpp"
#include "io/flat_arrays.hpp"
#include "io/posix_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t bart_axes = 16;
constexpr std::size_t coil_axis = 3;
constexpr std::size_t time_axis = 10;
constexpr std::string_view identity_section = "# Origin";

/// The file of the pair that has this ending, in capitals if only that one is there.
fs::path with_ending(const fs::path& file, std::string ending) {
  if (has_ending(file, {ending})) return file;
  const fs::path plain = fs::path(file).replace_extension(ending);
  for (char& letter : ending) letter = static_cast<char>(std::toupper(letter));
  const fs::path capitals = fs::path(file).replace_extension(ending);
  return !fs::exists(plain) && fs::exists(capitals) ? capitals : plain;
}

/// The lines of one section, or nothing where the header has none.
std::optional<std::string> read_section(const fs::path& header, std::string_view title) {
  std::ifstream stream(header);
  std::optional<std::string> text;
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with('#') && text) break;
    if (text) *text += line + '\n';
    if (line.starts_with(title)) text.emplace();
  }
  return text;
}

Shape read_sizes(const fs::path& file) {
  const fs::path header = with_ending(file, ".hdr");
  if (!fs::is_regular_file(header))
    throw InputError(
        fmt::format("{} needs its header, {}, beside it", file.string(), header.string()));
  std::istringstream words(read_section(header, "# Dimensions").value_or(""));
  Shape sizes;
  for (std::int64_t size = 0; words >> size;) sizes.push_back(size);
  if (sizes.empty() || !words.eof() || std::ranges::min(sizes) < 1) {
    throw InputError(fmt::format(
        R"({} must have the line "# Dimensions", and then sizes of 1 or more)", header.string()));
  }
  while (sizes.size() > max_dimensions && sizes.back() == 1) sizes.pop_back();
  sizes.resize(std::max<std::size_t>(sizes.size(), max_dimensions), 1);
  return sizes;
}

io::ArrayPointer open_stored(const fs::path& file) {
  const Shape sizes = read_sizes(file);
  const fs::path header = with_ending(file, ".hdr");
  const fs::path data = with_ending(file, ".cfl");
  const std::int64_t promised =
      checked_product({checked_product(sizes, header.string()), 8}, header.string());
  std::error_code error;
  const auto found = static_cast<std::int64_t>(fs::file_size(data, error));
  if (error) throw InputError(fmt::format("cannot open {}: {}", data.string(), error.message()));
  if (found != promised) {
    throw InputError(fmt::format("{} is too {}: it has {} bytes, but the sizes {} in {} need {}",
                                 data.string(), found < promised ? "short" : "long", found,
                                 format_shape(sizes), header.filename().string(), promised));
  }
  return io::array_in_file(
      data, 0,
      {.name = data.string(), .shape = {sizes.rbegin(), sizes.rend()}, .files = {data, header}},
      io::Encoding::of({.is_complex = true}));
}

/// The real parts of a trajectory [..., 3], and of its coordinates only those that are listed.
class Trajectory final : public io::EncodedArray {
 public:
  Trajectory(io::ArrayInfo info, io::ArrayPointer stored, std::vector<int> coordinates)
      : EncodedArray(std::move(info), io::Encoding::of({})),
        stored_(std::move(stored)),
        coordinates_(std::move(coordinates)) {}

 private:
  void read_stored(const io::Block& block, std::byte* out) const override {
    io::Block whole = block;
    whole.start.back() = 0;
    whole.count.back() = 3;
    const std::span kept = std::span(coordinates_).subspan(block.start.back(), block.count.back());
    auto* next = reinterpret_cast<float*>(out);
    // One index of the first axis at a time keeps the complex copy small.
    const std::int64_t runs = rank() > 2 ? std::exchange(whole.count.front(), 1) : 1;
    std::vector<std::complex<float>> numbers(whole.size());
    for (std::int64_t run = 0; run < runs; ++run, ++whole.start.front()) {
      stored_->read(whole.start, whole.count, std::span(numbers));
      for (std::size_t point = 0; point < numbers.size(); point += 3) {
        for (const int coordinate : kept) *next++ = numbers[point + coordinate].real();
      }
    }
  }

  io::ArrayPointer stored_;
  std::vector<int> coordinates_;
};

/// Without the last of the coordinates that are all zero.
std::vector<int> two_coordinates(const io::ArrayPointer& stored) {
  const io::ArrayPointer flat = io::rearranged(
      stored, {io::all_axes_but(stored->rank() - 1, std::nullopt), {stored->rank() - 1}});
  std::array<bool, 3> is_used{};
  std::vector<std::complex<float>> numbers;
  for (std::int64_t first = 0; first < flat->shape()[0]; first += 1 << 16) {
    const std::int64_t count = std::min<std::int64_t>(1 << 16, flat->shape()[0] - first);
    numbers.resize(3 * count);
    flat->read({first, 0}, {count, 3}, std::span(numbers));
    for (std::size_t index = 0; index < numbers.size(); ++index)
      is_used[index % 3] |= numbers[index].real() != 0;
  }
  if (!is_used[2]) return {0, 1};
  if (!is_used[1]) return {0, 2};
  if (!is_used[0]) return {1, 2};
  throw InputError(
      fmt::format("the trajectory {} uses all three coordinates, but transform.modes has two sizes",
                  stored->name()));
}

io::DatasetPath trajectory_view(const fs::path& file, int dimensions) {
  return {file, dimensions == 2 ? "/2D trajectory" : "/trajectory"};
}

io::ArrayPointer open_cfl(const io::DatasetPath& path) {
  const bool is_flat = path == trajectory_view(path.file, 2);
  if (!is_flat && path != trajectory_view(path.file, 3))
    return present(open_stored(path.file), path);
  const io::ArrayPointer stored = io::squeezed(open_stored(path.file));
  const std::vector<int> coordinates = is_flat ? two_coordinates(stored) : std::vector{0, 1, 2};
  io::ArrayInfo info = stored->info();
  info.shape.back() = std::ssize(coordinates);
  return std::make_shared<Trajectory>(info, stored, coordinates);
}

io::DatasetPath view_cfl(const io::DatasetPath& path, io::Role role, int dimensions) {
  if (role == io::Role::images) return image_view(path, dimensions);
  const bool is_trajectory =
      io::path_components(path.dataset).empty() && read_sizes(path.file).front() == 3;
  return is_trajectory ? trajectory_view(path.file, dimensions) : path;
}

io::FileListing list_cfl(const fs::path& file) {
  return {
      .format = "BART",
      .datasets = {
          {.shape = open_cfl({file, ""})->shape(), .type = "complex float32", .is_complex = true}}};
}

bool is_cfl(const fs::path& file, std::string_view start) {
  return has_ending(file, {".cfl"}) || (has_ending(file, {".hdr"}) && start.starts_with('#'));
}

/// The sizes of BART's axes after z in the input that the result's batch came from: all of them, or
/// all but the coils. Nothing where no input is such a file.
std::optional<Shape> batch_of_input(const run::TaskInfo& info, const Shape& batch) {
  for (const fs::path& file : info.files) {
    if (!has_ending(file, {".cfl"})) continue;
    Shape sizes = read_sizes(file);
    if (!info.axes.empty() && sizes.front() != 1) continue;  // Images come from k-space.
    if (info.axes.empty() && sizes.front() == 3) continue;   // Samples come from no trajectory.
    sizes.resize(std::max(sizes.size(), bart_axes), 1);
    sizes.erase(sizes.begin(), sizes.begin() + coil_axis);
    for (const std::int64_t coils : {sizes.front(), std::int64_t{1}}) {
      sizes.front() = coils;
      if (io::without_ones({sizes.rbegin(), sizes.rend()}) == io::without_ones(batch)) return sizes;
    }
  }
  return std::nullopt;
}

/// Images fill x, y and z. Samples leave x out, as BART's k-space does.
Shape bart_sizes(const run::TaskInfo& info, Shape batch, bool ends_in_coils) {
  Shape sizes = info.output_shape;
  if (info.axes.empty()) {
    std::ranges::reverse(sizes);
    sizes.insert(sizes.begin(), 1);
    for (; sizes.size() > 3; sizes.pop_back()) sizes.end()[-2] *= sizes.back();
  }
  if (const std::optional<Shape> given = batch_of_input(info, batch)) {
    sizes.resize(coil_axis, 1);
    sizes.insert(sizes.end(), given->begin(), given->end());
    return sizes;
  }
  sizes.resize(time_axis, 1);
  if (ends_in_coils && !batch.empty()) {
    sizes[coil_axis] = batch.back();
    batch.pop_back();
  }
  batch = io::without_ones(batch);
  sizes.insert(sizes.end(), batch.rbegin(), batch.rend());
  for (; sizes.size() > bart_axes; sizes.pop_back()) sizes.end()[-2] *= sizes.back();
  sizes.resize(bart_axes, 1);
  return sizes;
}

std::optional<run::Identity> read_cfl_identity(const fs::path& file) {
  return parse_identity(read_section(with_ending(file, ".hdr"), identity_section).value_or(""));
}

std::vector<fs::path> cfl_companions(const fs::path& file) {
  return {with_ending(file, ".hdr"), details_file(file)};
}

void write_plain_cfl(const run::TaskInfo& info, const run::Conversion& conversion) {
  write_cfl(info, conversion, true);
}

}  // namespace

Shape cfl_sizes(const fs::path& file) {
  return &io::format_of(file) == &cfl_format ? read_sizes(file) : Shape{};
}

void write_cfl(const run::TaskInfo& info, const run::Conversion& conversion, bool ends_in_coils) {
  const io::ArrayPointer result = io::open_array(conversion.result);
  const int batch_rank = result->rank() - static_cast<int>(info.output_shape.size());
  // A root sum of squares has lost its coils.
  const Shape sizes =
      bart_sizes(info, {result->shape().begin(), result->shape().begin() + batch_rank},
                 ends_in_coils && batch_rank == std::ssize(info.batch_shape));
  io::Axes order = io::all_axes_but(result->rank(), std::nullopt);
  if (!info.axes.empty()) std::reverse(order.begin() + batch_rank, order.end());
  const io::ArrayPointer items = io::rearranged(
      result,
      {{order.begin(), order.begin() + batch_rank}, {order.begin() + batch_rank, order.end()}});

  const io::File data(conversion.file, O_WRONLY | O_CREAT | O_TRUNC);
  std::vector<std::complex<float>> numbers(items->shape()[1]);
  const std::int64_t bytes = std::ssize(numbers) * 8;
  for (std::int64_t item = 0; item < items->shape()[0]; ++item) {
    items->read({item, 0}, {1, items->shape()[1]}, std::span(numbers));
    data.write(item * bytes, numbers.data(), bytes);
  }
  const std::string header = fmt::format("# Dimensions\n{} \n{}\n{}\n", fmt::join(sizes, " "),
                                         identity_section, identity_text(conversion.identity));
  io::File(with_ending(conversion.file, ".hdr"), O_WRONLY | O_CREAT | O_TRUNC)
      .write(0, header.data(), std::ssize(header));
  save_details(info, conversion);
}

const io::Format cfl_format{.name = "BART .cfl",
                            .recognises = is_cfl,
                            .open = open_cfl,
                            .list = list_cfl,
                            .view = view_cfl};

const run::ResultFormat cfl_result{.name = "BART's format",
                                   .endings = {".cfl"},
                                   .read_identity = read_cfl_identity,
                                   .companions = cfl_companions,
                                   .write = write_plain_cfl};

}  // namespace nufft::mri
