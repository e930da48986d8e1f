// The part of the binary interface of XLA's foreign functions that a handler needs, as published in
// XLA's c_api.h. That interface only grows at the ends of its structs. Declaring it here spares
// every build a dependency on jaxlib, and lets one module serve all its versions.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace nufft::python::xla {

struct Extension {
  std::size_t struct_size;
  int type;
  Extension* next;
};
inline constexpr int metadata_extension = 1;

/// How each struct below begins.
struct Header {
  std::size_t struct_size;
  Extension* extensions;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t struct_size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Error;
enum class ErrorCode { invalid_argument = 3, resource_exhausted = 8, internal = 13 };

struct CreateError {
  Header header;
  const char* message;
  ErrorCode code;
};

/// Asks the running computation for one value.
template <typename T>
struct Query {
  Header header;
  void* context;
  T answer;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*create_error)(CreateError*);
  std::array<void*, 3> unused_before_stream;
  Error* (*get_stream)(Query<void*>*);
  std::array<void*, 12> unused_before_device;
  Error* (*get_device)(Query<std::int32_t>*);
};

enum class DataType { float64 = 12 };

struct Buffer {
  Header header;
  DataType type;
  void* data;
  std::int64_t rank;
  std::int64_t* shape;
};

struct Buffers {
  Header header;
  std::int64_t size;
  int* kinds;
  Buffer** items;
};

struct ArrayAttribute {
  DataType type;
  std::size_t size;
  void* data;
};

struct Attributes {
  Header header;
  std::int64_t size;
  int* kinds;
  void** names;
  void** items;
};

struct CallFrame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace nufft::python::xla
