// What the XML header says about an encoding space, the k-space that some of the records sample.

#pragma once

#include <optional>

#include "io/files.hpp"

namespace nufft::mri {

struct EncodingSpace {
  Shape matrix{};  ///< The encoded size as x, y, z; empty where the header does not give it.
  std::optional<std::int64_t> centre_partition{};  ///< The `kspace_encode_step_2` at which kz is 0.

  [[nodiscard]] bool is_one_slice() const { return !matrix.empty() && matrix[2] == 1; }
};

/// The text of the header beside the records; empty without one.
std::string read_xml_header(const io::DatasetPath& records);

/// Encoding space `number`, from 0. What the header lacks, or cannot be parsed, is left empty.
EncodingSpace find_encoding_space(const std::string& xml, int number);

}  // namespace nufft::mri
