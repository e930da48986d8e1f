// MATLAB files of versions 5 to 7, through matio. A variable is compressed as a whole, and so is
// read as a whole.

#include <fmt/format.h>

#include "io/formats.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

/// The header starts with 116 bytes of free text. It ends with the version, 0x0100, and the letters
/// "MI", each as a 16-bit word in the file's byte order.
bool is_matlab5(const std::filesystem::path&, std::string_view start) {
  using namespace std::string_view_literals;
  return start.size() == 128 && (start.ends_with("\0\1IM"sv) || start.ends_with("\1\0MI"sv));
}

}  // namespace
}  // namespace nufft::io

#if NUFFT_MATIO

#include <matio.h>
#include <zlib.h>

#include <fstream>
#include <map>
#include <mutex>

#include "io/flat_arrays.hpp"
#include "io/views.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

using Variable = std::shared_ptr<matvar_t>;

/// matio reports damage to a log, and may return what it has read so far all the same.
thread_local std::string first_complaint;

/// Where a variable's bytes lie in the file.
struct StoredVariable {
  std::int64_t offset;
  std::int64_t bytes;
  bool is_compressed;
};

/// Refuses a file that is cut short, which matio reads without a word. After the 128 bytes of the
/// header, each variable starts with two 32-bit words: its kind, and the bytes that follow.
std::vector<StoredVariable> find_variables(const fs::path& file) {
  const auto size = static_cast<std::int64_t>(fs::file_size(file));
  std::ifstream stream(file, std::ios::binary);
  const bool big_endian = stream.seekg(126).get() == 'M';
  const auto next_word = [&] {
    std::int64_t word = 0;
    for (int byte = 0; byte < 4; ++byte) {
      word += std::int64_t{stream.get() & 0xff} << (8 * (big_endian ? 3 - byte : byte));
    }
    return word;
  };
  std::vector<StoredVariable> variables;
  std::int64_t end = 128;
  for (; end + 8 <= size; end += 8 + variables.back().bytes) {
    stream.seekg(end);
    const bool is_compressed = next_word() == MAT_T_COMPRESSED;
    variables.push_back({end + 8, next_word(), is_compressed});
  }
  if (end > size) {
    throw InputError(
        fmt::format("{} is truncated: it has {} of at least {} bytes", file.string(), size, end));
  }
  return variables;
}

/// matio stops unpacking at the last number, and so never reaches the checksum. Here zlib goes on
/// to the end of the stream.
void require_sound_stream(const fs::path& file, const StoredVariable& stored,
                          const std::string& name) {
  z_stream unpacker{};
  if (inflateInit(&unpacker) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&unpacker, inflateEnd);
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(stored.offset);
  std::vector<Bytef> packed(1 << 16);
  std::vector<Bytef> unpacked(1 << 18);
  int status = Z_OK;
  for (std::int64_t left = stored.bytes; status == Z_OK;) {
    if (unpacker.avail_in == 0) {
      stream.read(reinterpret_cast<char*>(packed.data()), std::min(left, std::ssize(packed)));
      left -= stream.gcount();
      unpacker.next_in = packed.data();
      unpacker.avail_in = stream.gcount();
    }
    unpacker.next_out = unpacked.data();
    unpacker.avail_out = unpacked.size();
    status = inflate(&unpacker, Z_NO_FLUSH);
  }
  if (status == Z_STREAM_END) return;
  throw InputError(fmt::format("{} is damaged: its compressed variable {} does not unpack ({})",
                               file.string(), name,
                               unpacker.msg != nullptr ? unpacker.msg : "it ends too soon"));
}

class MatFile {
 public:
  explicit MatFile(const fs::path& path) : path_(path), stored_(find_variables(path)) {
    static std::once_flag once;
    std::call_once(once, [] {
      Mat_LogInitFunc("nufft", [](int level, char* message) {
        if (level <= MATIO_LOG_LEVEL_WARNING && first_complaint.empty()) first_complaint = message;
      });
    });
    first_complaint.clear();
    file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
    if (!file_) throw InputError(fmt::format("{} is not a sound MATLAB file", path.string()));
  }

  /// Names, classes and shapes, without the numbers.
  std::vector<Variable> describe_all() {
    std::vector<Variable> variables;
    Mat_Rewind(file_.get());
    while (matvar_t* next = Mat_VarReadNextInfo(file_.get())) {
      Variable variable(next, Mat_VarFree);
      if (next->name != nullptr && next->name[0] != '\0') variables.push_back(std::move(variable));
    }
    if (variables.empty()) require_no_complaint();
    return variables;
  }

  /// Null where there is none of that name.
  Variable read(const std::string& name) {
    Variable variable;
    Mat_Rewind(file_.get());
    for (const StoredVariable& stored : stored_) {
      const Variable next(Mat_VarReadNextInfo(file_.get()), Mat_VarFree);
      if (!next || next->name == nullptr || next->name != name) continue;
      if (stored.is_compressed) require_sound_stream(path_, stored, name);
      first_complaint.clear();  // What was wrong with the variables before this one is no matter.
      variable.reset(Mat_VarRead(file_.get(), name.c_str()), Mat_VarFree);
      break;
    }
    require_no_complaint();
    return variable;
  }

 private:
  void require_no_complaint() const {
    if (first_complaint.empty()) return;
    throw InputError(
        fmt::format("{} is damaged or truncated: {}", path_.string(), first_complaint));
  }

  fs::path path_;
  std::vector<StoredVariable> stored_;
  std::unique_ptr<mat_t, int (*)(mat_t*)> file_{nullptr, Mat_Close};
};

/// The fields of a struct share one copy of it.
Variable read_shared(const fs::path& file, const std::string& name) {
  using Key = std::tuple<fs::path, fs::file_time_type, std::string>;
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<matvar_t>> in_use;
  const std::scoped_lock lock(mutex);
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<matvar_t>& known = in_use[{file, fs::last_write_time(file), name}];
  Variable variable = known.lock();
  if (!variable) known = variable = MatFile(file).read(name);
  return variable;
}

/// MATLAB's first axis runs fastest, so its shape reversed is in C order.
Shape shape_of(const matvar_t& variable) {
  Shape shape;
  for (int axis = variable.rank - 1; axis >= 0; --axis) {
    shape.push_back(static_cast<std::int64_t>(variable.dims[axis]));
  }
  return shape;
}

bool is_one_struct(const matvar_t& variable) {
  return variable.class_type == MAT_C_STRUCT &&
         checked_product(shape_of(variable), "a struct") == 1;
}

/// Of the real part, which is stored apart from the imaginary part.
std::optional<Encoding> encoding_of(const matvar_t& variable) {
  const matio_classes type = variable.class_type;
  if (type < MAT_C_DOUBLE || type > MAT_C_UINT64) return std::nullopt;
  Encoding encoding = Encoding::of({});
  encoding.part_bytes = static_cast<int>(Mat_SizeOfClass(type));
  if (type >= MAT_C_INT8) {
    encoding.kind =
        (type - MAT_C_INT8) % 2 == 0 ? NumberKind::signed_integer : NumberKind::unsigned_integer;
  }
  return encoding;
}

std::string type_name(const matvar_t& variable) {
  if (std::optional<Encoding> encoding = encoding_of(variable)) {
    encoding->is_complex = variable.isComplex != 0;
    return encoding->name();
  }
  switch (variable.class_type) {
    case MAT_C_CELL:
      return "cell array";
    case MAT_C_STRUCT:
      return "struct array";
    case MAT_C_CHAR:
      return "text";
    case MAT_C_SPARSE:
      return "sparse matrix";
    case MAT_C_EMPTY:
      return "empty array";
    default:
      return "object";
  }
}

std::string not_numbers(const DatasetPath& path, const matvar_t& variable) {
  return fmt::format("{} is a MATLAB {}, not a full array of numbers", to_string(path),
                     type_name(variable));
}

void list_variable(matvar_t& variable, const DatasetPath& path, std::vector<ListedDataset>& out) {
  if (!is_one_struct(variable)) {
    out.push_back({.dataset = path.dataset,
                   .shape = shape_of(variable),
                   .type = type_name(variable),
                   .problem = encoding_of(variable) ? "" : not_numbers(path, variable),
                   .is_complex = variable.isComplex != 0});
    return;
  }
  char* const* names = Mat_VarGetStructFieldnames(&variable);
  for (unsigned index = 0; index < Mat_VarGetNumberOfFields(&variable); ++index) {
    if (matvar_t* field = Mat_VarGetStructFieldByIndex(&variable, index, 0)) {
      list_variable(*field, {path.file, path.dataset + "/" + names[index]}, out);
    }
  }
}

ArrayPointer numbers_of(const Variable& owner, const matvar_t& variable, const DatasetPath& path) {
  const std::optional<Encoding> encoding = encoding_of(variable);
  if (!encoding) throw InputError(not_numbers(path, variable));
  const ArrayInfo info{.name = to_string(path), .shape = shape_of(variable), .files = {path.file}};
  const std::int64_t size = checked_product(info.shape, info.name);
  if (size == 0) return array_in_memory({}, info, *encoding);
  if (variable.data == nullptr ||
      static_cast<std::int64_t>(variable.nbytes) / encoding->bytes() < size) {
    throw InputError(fmt::format("{} is damaged or truncated: its numbers are missing", info.name));
  }
  const auto part = [&](const void* bytes) {
    return array_in_memory({owner, bytes}, info, *encoding);
  };
  if (variable.isComplex == 0) return part(variable.data);
  const auto* split = static_cast<const mat_complex_split_t*>(variable.data);
  return complex_from_parts(stacked({part(split->Re), part(split->Im)}));
}

FileListing list_matlab5_file(const fs::path& file) {
  FileListing listing{.format = "MATLAB 5"};
  for (const Variable& variable : MatFile(file).describe_all()) {
    list_variable(*variable, {file, std::string("/") + variable->name}, listing.datasets);
  }
  return listing;
}

ArrayPointer open_matlab5_array(const DatasetPath& path) {
  const std::vector<std::string> components = path_components(path.dataset);
  const Variable owner = components.empty() ? nullptr : read_shared(path.file, components.front());
  matvar_t* variable = owner.get();
  for (std::size_t depth = 1; depth < components.size() && variable != nullptr; ++depth) {
    variable = is_one_struct(*variable)
                   ? Mat_VarGetStructFieldByName(variable, components[depth].c_str(), 0)
                   : nullptr;
  }
  if (variable != nullptr && !is_one_struct(*variable)) return numbers_of(owner, *variable, path);

  std::vector<std::string> names;
  for (const ListedDataset& listed : list_matlab5_file(path.file).datasets) {
    names.push_back(listed.dataset);
  }
  throw_no_such_dataset(path, names);
}

}  // namespace

const Format matlab5_format{.name = "MATLAB 5",
                            .recognises = is_matlab5,
                            .open = open_matlab5_array,
                            .list = list_matlab5_file};

}  // namespace nufft::io

#else

const nufft::io::Format nufft::io::matlab5_format{
    .name = "MATLAB 5",
    .recognises = is_matlab5,
    .missing_library = "matio",
    .remedy = "save it with `-v7.3`, or install libmatio-dev and build again"};

#endif
