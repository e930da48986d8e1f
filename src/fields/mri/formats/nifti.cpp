// NIfTI, through its reference library. Results are written as magnitudes, which every viewer
// reads.

#include <fmt/format.h>

#include "fields/mri/formats/formats.hpp"
#include "io/endings.hpp"

#if NUFFT_NIFTI
#include <nifti2_io.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "fields/mri/formats/placement.hpp"
#include "io/axes.hpp"
#include "io/flat_arrays.hpp"
#include "math/modes.hpp"
#include "nufft/errors.hpp"
#endif

namespace nufft::mri {
namespace {

namespace fs = std::filesystem;

bool is_nifti(const fs::path& file, std::string_view /*start*/) {
  return has_ending(file, {".nii", ".nii.gz"});
}

#if NUFFT_NIFTI

using Image = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

/// The library keeps its settings, and some buffers, in global variables.
std::unique_lock<std::mutex> lock_library() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  nifti_set_debug_level(0);
  return lock;
}

std::optional<io::Encoding> encoding_of(const nifti_image& image) {
  using enum io::NumberKind;
  switch (image.datatype) {
    case DT_INT8:
    case DT_INT16:
    case DT_INT32:
    case DT_INT64:
      return io::Encoding{signed_integer, image.nbyper};
    case DT_UINT8:
    case DT_UINT16:
    case DT_UINT32:
    case DT_UINT64:
      return io::Encoding{unsigned_integer, image.nbyper};
    case DT_FLOAT32:
    case DT_FLOAT64:
      return io::Encoding{floating, image.nbyper};
    case DT_COMPLEX64:
    case DT_COMPLEX128:
      return io::Encoding{.part_bytes = image.nbyper / 2, .is_complex = true};
    default:
      return std::nullopt;
  }
}

/// With the header's slope and intercept applied.
template <typename Number>
io::ArrayPointer scaled(const io::Array& stored, const nifti_image& image) {
  const auto numbers = std::make_shared<std::vector<Number>>(stored.read_all<Number>());
  for (Number& number : *numbers) number = number * image.scl_slope + image.scl_inter;
  return io::array_in_memory({numbers, numbers->data()}, stored.info(),
                             io::Encoding::of(io::Element::of<Number>()));
}

/// The library's own loader would turn each NaN into 0 without a word.
std::shared_ptr<const void> read_voxels(const nifti_image& image, const fs::path& file) {
  const std::int64_t bytes = checked_product({image.nvox, image.nbyper}, file.string());
  const bool is_packed = nifti_is_gzfile(file.c_str()) != 0;
  constexpr double most_packing = 1100;  // Deflate's limit.
  const auto stored = static_cast<double>(fs::file_size(file));
  std::shared_ptr<std::byte[]> voxels;
  if (static_cast<double>(bytes) <= stored * (is_packed ? most_packing : 1)) {
    voxels = std::make_shared<std::byte[]>(bytes);
    znzFile stream = znzopen(file.c_str(), "rb", is_packed ? 1 : 0);
    char past_end = 0;  // Reaching the end makes zlib test its checksum.
    if (znz_isnull(stream) || znzseek(stream, image.iname_offset, SEEK_SET) < 0 ||
        znzread(voxels.get(), 1, bytes, stream) != static_cast<std::size_t>(bytes) ||
        znzread(&past_end, 1, 1, stream) > 1) {
      voxels.reset();
    }
    znzclose(stream);
  }
  if (!voxels) {
    throw InputError(
        fmt::format("{} is too short or damaged: its header promises {} bytes of voxels",
                    file.string(), bytes));
  }
  if (image.swapsize > 1 && image.byteorder != nifti_short_order())
    nifti_swap_Nbytes(bytes / image.swapsize, image.swapsize, voxels.get());
  return {voxels, voxels.get()};
}

io::ArrayPointer open_nifti(const io::DatasetPath& path) {
  const auto lock = lock_library();
  const Image image(nifti_image_read(path.file.c_str(), 0), nifti_image_free);
  if (!image) throw InputError(fmt::format("{} has a damaged NIfTI header", path.file.string()));
  const std::optional<io::Encoding> encoding = encoding_of(*image);
  if (!encoding) {
    throw InputError(fmt::format("{} has the type {}; save integers, or real or complex numbers",
                                 path.file.string(), nifti_datatype_string(image->datatype)));
  }
  Shape shape(image->dim + 1, image->dim + 1 + image->ndim);
  shape.resize(std::max<std::size_t>(shape.size(), max_dimensions), 1);
  std::ranges::reverse(shape);
  io::ArrayPointer stored = io::array_in_memory(
      read_voxels(*image, path.file),
      {.name = path.file.string(), .shape = shape, .files = {path.file}}, *encoding);
  if (image->scl_slope != 0 && (image->scl_slope != 1 || image->scl_inter != 0))
    stored = encoding->is_complex ? scaled<std::complex<double>>(*stored, *image)
                                  : scaled<double>(*stored, *image);
  return present(stored, path);
}

io::FileListing list_nifti(const fs::path& file) {
  const io::ArrayPointer array = open_nifti({file, ""});
  return {.format = "NIfTI",
          .datasets = {{.shape = array->shape(),
                        .type = array->is_complex() ? "complex" : "real",
                        .is_complex = array->is_complex()}}};
}

io::DatasetPath view_nifti(const io::DatasetPath& path, io::Role role, int dimensions) {
  return role == io::Role::images ? image_view(path, dimensions) : path;
}

std::optional<run::Identity> read_nifti_identity(const fs::path& file) {
  const auto lock = lock_library();
  const Image image(nifti_image_read(file.c_str(), 0), nifti_image_free);
  if (!image || image->num_ext == 0) return std::nullopt;
  const nifti1_extension& comment = image->ext_list[0];
  return parse_identity({comment.edata, strnlen(comment.edata, comment.esize - 8)});
}

void set_placement(const Placement& placement, nifti_image& image) {
  for (int row = 0; row < 3; ++row) std::ranges::copy(placement.affine[row], image.sto_xyz.m[row]);
  image.sto_xyz.m[3][3] = 1;
  nifti_dmat44_to_quatern(image.sto_xyz, &image.quatern_b, &image.quatern_c, &image.quatern_d,
                          &image.qoffset_x, &image.qoffset_y, &image.qoffset_z, &image.dx,
                          &image.dy, &image.dz, &image.qfac);
  std::ranges::copy(std::array{image.dx, image.dy, image.dz}, image.pixdim + 1);
  image.sform_code = image.qform_code =
      placement.has_orientation ? NIFTI_XFORM_SCANNER_ANAT : NIFTI_XFORM_UNKNOWN;
  image.xyz_units = placement.has_size ? NIFTI_UNITS_MM : NIFTI_UNITS_UNKNOWN;
}

/// `sizes` start with x, y and z.
Image make_header(Shape sizes, const Placement& placement, const run::Conversion& conversion) {
  constexpr std::size_t most_axes = 7;
  for (; sizes.size() > most_axes; sizes.pop_back()) sizes.end()[-2] *= sizes.back();
  if (std::ranges::max(sizes) > 32767 || std::ranges::min(sizes) == 0) {
    throw InputError(
        fmt::format("NIfTI holds 1 to 32767 voxels on an axis, and not {}", format_shape(sizes)));
  }
  Shape dimensions{std::ssize(sizes)};
  dimensions.insert(dimensions.end(), sizes.begin(), sizes.end());
  dimensions.resize(most_axes + 1, 1);
  Image image(nifti_make_new_nim(dimensions.data(), DT_FLOAT32, 0), nifti_image_free);
  const std::string comment = identity_text(conversion.identity);
  if (!image || nifti_set_filenames(image.get(), conversion.file.c_str(), 0, 1) != 0 ||
      nifti_add_extension(image.get(), comment.c_str(), static_cast<int>(comment.size()),
                          NIFTI_ECODE_COMMENT) != 0) {
    throw ResourceError("cannot make the header of " + conversion.file.string());
  }
  set_placement(placement, *image);
  return image;
}

/// From one image [x, y, z] of the result, with x fastest and the origin in the middle.
std::vector<float> magnitudes(std::span<const std::complex<float>> image, const Shape& sizes,
                              ModeOrder order) {
  const auto index = [&](int axis, std::int64_t place) {
    return index_of_mode(place - sizes[axis] / 2, sizes[axis], order);
  };
  std::vector<float> voxels;
  voxels.reserve(image.size());
  for (std::int64_t z = 0; z < sizes[2]; ++z) {
    for (std::int64_t y = 0; y < sizes[1]; ++y) {
      for (std::int64_t x = 0; x < sizes[0]; ++x)
        voxels.push_back(
            std::abs(image[(index(0, x) * sizes[1] + index(1, y)) * sizes[2] + index(2, z)]));
    }
  }
  return voxels;
}

void write_nifti(const run::TaskInfo& info, const run::Conversion& conversion) {
  const io::ArrayPointer result = io::open_array(conversion.result);
  const int batch_rank = result->rank() - static_cast<int>(info.output_shape.size());
  Placement placement = place_result(info);
  if (placement.slice_axis >= batch_rank) {  // The slices were combined into one.
    placement.slice_axis.reset();
    placement.slice_order = {0};
  }
  const io::Axes all = io::all_axes_but(result->rank(), std::nullopt);
  const io::Axes others = io::all_axes_but(batch_rank, placement.slice_axis);
  const io::ArrayPointer images =
      io::rearranged(result, {others,
                              placement.slice_axis ? io::Axes{*placement.slice_axis} : io::Axes{},
                              {all.begin() + batch_rank, all.end()}});
  Shape image_sizes = info.output_shape;
  image_sizes.resize(3, 1);
  Shape sizes = io::without_ones(io::lengths_of(result->shape(), others));
  sizes.insert(sizes.end(), {image_sizes[2] * images->shape()[1], image_sizes[1], image_sizes[0]});

  const auto lock = lock_library();
  const Image header = make_header({sizes.rbegin(), sizes.rend()}, placement, conversion);
  constexpr int leave_open = 2;
  znzFile stream = nifti_image_write_hdr_img(header.get(), leave_open, "wb");
  const std::unique_ptr<znzFile, int (*)(znzFile*)> closer(&stream, Xznzclose);
  bool is_written = !znz_isnull(stream);
  std::vector<std::complex<float>> image(images->shape()[2]);
  for (std::int64_t item = 0; item < images->shape()[0] && is_written; ++item) {
    for (const std::int64_t slice : placement.slice_order) {
      images->read({item, slice, 0}, {1, 1, std::ssize(image)}, std::span(image));
      const std::vector<float> voxels = magnitudes(
          image, image_sizes, info.preview.fft_order ? ModeOrder::fft : ModeOrder::centered);
      is_written &= znzwrite(voxels.data(), sizeof(float), voxels.size(), stream) == voxels.size();
    }
  }
  if (!is_written || znzclose(stream) != 0)
    throw ResourceError(fmt::format("cannot write {}: {}", conversion.file.string(),
                                    std::generic_category().message(errno)));
  save_details(info, conversion);
}

std::vector<std::string> nifti_notes(const run::TaskInfo& info) { return place_result(info).notes; }

std::vector<fs::path> nifti_companions(const fs::path& file) { return {details_file(file)}; }

#endif

}  // namespace

#if NUFFT_NIFTI
const io::Format nifti_format{.name = "NIfTI",
                              .recognises = is_nifti,
                              .open = open_nifti,
                              .list = list_nifti,
                              .view = view_nifti};
const run::ResultFormat nifti_result{.name = "NIfTI",
                                     .endings = {".nii", ".nii.gz"},
                                     .read_identity = read_nifti_identity,
                                     .companions = nifti_companions,
                                     .write = write_nifti,
                                     .notes = nifti_notes};
#else
const io::Format nifti_format{.name = "NIfTI",
                              .recognises = is_nifti,
                              .missing_library = "libnifti",
                              .remedy = "install libnifti2-dev and build again"};
const run::ResultFormat nifti_result{
    .name = "NIfTI",
    .endings = {".nii", ".nii.gz"},
    .obstacle = "this nufft was built without libnifti; install libnifti2-dev and build again"};
#endif

}  // namespace nufft::mri
