#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "nufft/errors.hpp"

namespace nufft::run {

// Values as bytes, for another rank or a later run of the same program. A struct that is not plain
// data lists its members once, in `void members(auto& visit)`.

class Packer {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  std::string bytes;

 private:
  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (requires { value.size(); }) {
      put(std::uint64_t{value.size()});
      for (const auto& element : value) put(element);
    } else {
      const_cast<Value&>(value).members(*this);
    }
  }
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}
  template <typename... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

 private:
  template <typename Value>
  Value next() {
    Value value{};
    get(value);
    return value;
  }

  template <typename Value>
  void get(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      if (bytes_.size() < sizeof value) throw InputError("it is cut short");
      bytes_.copy(reinterpret_cast<char*>(&value), sizeof value);
      bytes_.remove_prefix(sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      if (next<bool>()) get(value.emplace());
    } else if constexpr (requires { typename Value::mapped_type; }) {
      for (auto left = next<std::uint64_t>(); left > 0; --left) {
        get(value[next<typename Value::key_type>()]);
      }
    } else if constexpr (requires { value.size(); }) {
      for (auto left = next<std::uint64_t>(); left > 0; --left) {
        value.push_back(next<typename Value::value_type>());
      }
    } else {
      value.members(*this);
    }
  }

  std::string_view bytes_;
};

template <typename Value>
std::string pack(const Value& value) {
  Packer packer;
  packer(value);
  return std::move(packer.bytes);
}

template <typename Value>
Value unpack(std::string_view bytes) {
  Value value{};
  Unpacker{bytes}(value);
  return value;
}

}  // namespace nufft::run
