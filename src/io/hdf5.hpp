#pragma once

// What every use of the HDF5 library shares: the lock, owners of handles, and error messages.

#include <hdf5.h>

#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace nufft::io {

/// Hold it around every call into HDF5, which need not be built thread-safe. It is recursive, and
/// turns off the error dump of the calling thread.
[[nodiscard]] std::unique_lock<std::recursive_mutex> hdf5_lock();

/// The innermost message of this thread's last failed call.
std::string hdf5_error();

/// Throws "`what`: cause", as a ResourceError for a full disk or memory, else as an InputError.
[[noreturn]] void throw_hdf5_error(std::string_view what);

/// Passes on the result of an HDF5 call, or throws if it is negative.
template <typename Status>
Status hdf5_check(Status status, std::string_view what) {
  if (status < 0) throw_hdf5_error(what);
  return status;
}

/// Owns a file, group, dataset, attribute, type, space or property list.
class Hdf5Handle {
 public:
  Hdf5Handle() = default;
  /// Takes the result of the call that made it; throws, with `what`, if that failed.
  Hdf5Handle(hid_t id, std::string_view what) : id_(hdf5_check(id, what)) {}
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Hdf5Handle& operator=(Hdf5Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Handle();

  /// Closes now and reports failure, which the destructor cannot: for what was written to.
  void close(std::string_view what);

  operator hid_t() const { return id_; }
  [[nodiscard]] bool is_open() const { return id_ >= 0; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Opens a file for reading.
Hdf5Handle open_hdf5_file(const std::filesystem::path& file);

bool has_attribute(hid_t object, const char* name);
/// An attribute that is one number; NaN when it is absent or anything else.
double number_attribute(hid_t object, const char* name);
/// A string attribute of fixed or variable length; empty when it is absent or anything else.
std::string text_attribute(hid_t object, const char* name);

}  // namespace nufft::io
