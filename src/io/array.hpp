#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "core/sizes.hpp"

namespace nufft::io {

/// A dataset within a file. `dataset` is empty for a .npy file.
struct DatasetPath {
  std::filesystem::path file;
  std::string dataset;
};

/// Numbers in a file, in C order, read a block at a time and converted on the way. Any thread may
/// read; calls into HDF5 are serialised by `hdf5_lock`.
class Array {
 public:
  virtual ~Array() = default;

  /// Such as "scan.h5:/data", for messages.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Shape shape() const = 0;
  [[nodiscard]] virtual bool is_complex() const = 0;
  /// Whether a float holds every stored number exactly.
  [[nodiscard]] virtual bool fits_single() const = 0;
  /// The block that the file unpacks as a whole; all ones where reads may start anywhere.
  [[nodiscard]] virtual Shape chunk() const = 0;

  /// Reads the block of `count` elements per axis from `start` on. A real array reads as complex
  /// too; reading a complex one as real throws an InputError.
  virtual void read(const Shape& start, const Shape& count, std::span<float> out) const = 0;
  virtual void read(const Shape& start, const Shape& count, std::span<double> out) const = 0;
  virtual void read(const Shape& start, const Shape& count,
                    std::span<std::complex<float>> out) const = 0;
  virtual void read(const Shape& start, const Shape& count,
                    std::span<std::complex<double>> out) const = 0;
};

/// Opens a dataset in any format that is supported. Throws an InputError that names the cause.
std::shared_ptr<const Array> open_array(const DatasetPath& path);

}  // namespace nufft::io
