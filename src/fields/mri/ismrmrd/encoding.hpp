// What the XML header says about an encoding space, the k-space that some of the records sample.

#pragma once

#include <optional>

#include "io/files.hpp"

namespace nufft::mri {

/// Both are x, y, z, and are empty where the header does not give them.
struct ImageSpace {
  Shape matrix{};
  std::vector<double> field_of_view{};  ///< In mm.
};

struct EncodingSpace {
  ImageSpace encoded{};
  ImageSpace reconstructed{};
  std::optional<std::int64_t> centre_line{};       ///< The `kspace_encode_step_1` at which ky is 0.
  std::optional<std::int64_t> centre_partition{};  ///< The `kspace_encode_step_2` at which kz is 0.
  bool is_cartesian = false;

  [[nodiscard]] bool is_one_slice() const {
    return !encoded.matrix.empty() && encoded.matrix[2] == 1;
  }
};

/// The text of the header beside the records; empty without one.
std::string read_xml_header(const io::DatasetPath& records);

/// Encoding space `number`, from 0. What the header lacks, or cannot be parsed, is left empty.
EncodingSpace find_encoding_space(const std::string& xml, int number);

}  // namespace nufft::mri
