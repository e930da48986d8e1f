#include "io/hdf5.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <cerrno>
#include <cmath>
#include <memory>
#include <system_error>

#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

struct Failure {
  std::string message;
  int system_error = 0;
};

/// Calls into HDF5 leave errno in their messages, among much that is of no use to the user.
Failure last_failure() {
  Failure failure;
  const auto visit = [](unsigned, const H5E_error2_t* error, void* data) -> herr_t {
    auto& found = *static_cast<Failure*>(data);
    const std::string_view text = error->desc == nullptr ? "" : error->desc;
    if (found.message.empty()) found.message = text;
    constexpr std::string_view marker = "errno = ";
    if (const auto at = text.find(marker);
        at != std::string_view::npos && found.system_error == 0) {
      found.system_error = static_cast<int>(std::strtol(&text[at + marker.size()], nullptr, 10));
    }
    if (error->min_num == H5E_NOSPACE && error->maj_num == H5E_RESOURCE)
      found.system_error = ENOMEM;
    return 0;
  };
  // Taken off the thread first: any other call into HDF5 would clear it.
  const hid_t stack = H5Eget_current_stack();
  H5Ewalk2(stack, H5E_WALK_UPWARD, visit, &failure);
  H5Eclose_stack(stack);

  if (failure.system_error == EAGAIN) {
    failure.message =
        "another process has it open for writing and holds its lock; close it there, or set "
        "HDF5_USE_FILE_LOCKING=FALSE to go on regardless";
  } else if (failure.system_error == ENOLCK || failure.system_error == ENOSYS) {
    failure.message = "its file system has no locks; set HDF5_USE_FILE_LOCKING=FALSE";
  } else if (failure.system_error != 0) {
    failure.message = std::generic_category().message(failure.system_error);
  } else if (failure.message.find("bad version number") != std::string::npos) {
    failure.message += fmt::format(
        ". It needs a newer HDF5 than this {}.{}, as the native complex type and libver=\"latest\" "
        "do; write the file again with the default settings",
        H5_VERS_MAJOR, H5_VERS_MINOR);
  } else if (failure.message.empty()) {
    failure.message = "HDF5 gave no reason";
  }
  return failure;
}

std::recursive_mutex library_mutex;

/// A fork waits until no other thread is within HDF5. The child's thread has another identity, and
/// cannot unlock what the parent's locked, so it starts with a new mutex.
[[maybe_unused]] const int forks_between_calls =
    pthread_atfork([] { library_mutex.lock(); }, [] { library_mutex.unlock(); },
                   [] { std::construct_at(&library_mutex); });

}  // namespace

std::unique_lock<std::recursive_mutex> hdf5_lock() {
  std::unique_lock lock(library_mutex);
  thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  static_cast<void>(silenced);
  return lock;
}

std::string hdf5_error() {
  const auto lock = hdf5_lock();
  return last_failure().message;
}

void throw_hdf5_error(std::string_view what) {
  const auto lock = hdf5_lock();
  const Failure failure = last_failure();
  const std::string message = fmt::format("{}: {}", what, failure.message);
  for (const int shortage : {ENOSPC, EDQUOT, EFBIG, ENOMEM, EMFILE}) {
    if (failure.system_error == shortage) throw ResourceError(message);
  }
  throw InputError(message);
}

Hdf5Handle::~Hdf5Handle() {
  if (!is_open()) return;
  const auto lock = hdf5_lock();
  H5Idec_ref(id_);
}

void Hdf5Handle::close(std::string_view what) {
  if (!is_open()) return;
  const auto lock = hdf5_lock();
  hdf5_check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), what);
}

Hdf5Handle open_hdf5_file(const std::filesystem::path& file) {
  const auto lock = hdf5_lock();
  const std::string what = "cannot open " + file.string();
  // Left alone, the cache of a file's structures grows with the file, to hundreds of MiB: its limit
  // of 32 MiB counts their size on the disk.
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), what);
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  hdf5_check(H5Pget_mdc_config(access, &cache), what);
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = 512 << 10;
  hdf5_check(H5Pset_mdc_config(access, &cache), what);
  return {H5Fopen(file.c_str(), H5F_ACC_RDONLY, access), what};
}

bool has_attribute(hid_t object, const char* name) {
  const auto lock = hdf5_lock();
  return H5Aexists(object, name) > 0;
}

double number_attribute(hid_t object, const char* name) {
  const auto lock = hdf5_lock();
  if (!has_attribute(object, name)) return NAN;
  const std::string what = fmt::format("cannot read the attribute {}", name);
  const Hdf5Handle attribute(H5Aopen(object, name, H5P_DEFAULT), what);
  const Hdf5Handle space(H5Aget_space(attribute), what);
  double number = 0;
  const bool is_read = H5Sget_simple_extent_npoints(space) == 1 &&
                       H5Aread(attribute, H5T_NATIVE_DOUBLE, &number) >= 0;
  return is_read ? number : NAN;
}

std::string text_attribute(hid_t object, const char* name) {
  const auto lock = hdf5_lock();
  if (!has_attribute(object, name)) return "";
  const std::string what = fmt::format("cannot read the attribute {}", name);
  const Hdf5Handle attribute(H5Aopen(object, name, H5P_DEFAULT), what);
  const Hdf5Handle type(H5Aget_type(attribute), what);
  const Hdf5Handle space(H5Aget_space(attribute), what);
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1) return "";
  if (H5Tis_variable_str(type) > 0) {
    char* stored = nullptr;
    hdf5_check(H5Aread(attribute, type, static_cast<void*>(&stored)), what);
    std::string text = stored == nullptr ? "" : stored;
    H5free_memory(stored);
    return text;
  }
  std::string text(H5Tget_size(type), '\0');
  hdf5_check(H5Aread(attribute, type, text.data()), what);
  return text.substr(0, text.find('\0'));
}

}  // namespace nufft::io
