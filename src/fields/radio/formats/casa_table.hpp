// The little of casacore's tables that a Measurement Set needs. Its headers before version 3.6 do
// not compile as C++20, so this header and its one source file keep to C++17.

#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace nufft::radio {

/// A table that is only read, and never locked on disk. Every failure is an InputError.
class CasaTable {
 public:
  /// casacore is not safe for threads: hold this around every use of any table.
  [[nodiscard]] static std::unique_lock<std::recursive_mutex> lock();

  explicit CasaTable(const std::filesystem::path& folder);
  CasaTable(const CasaTable&) = delete;
  CasaTable& operator=(const CasaTable&) = delete;
  ~CasaTable();

  [[nodiscard]] std::int64_t rows() const;
  /// Whether it is there, and filled in the first row.
  [[nodiscard]] bool has_column(const std::string& column) const;
  [[nodiscard]] std::vector<std::string> complex_columns() const;
  /// A keyword of the table; empty where it is absent.
  [[nodiscard]] std::string keyword(const std::string& name) const;

  [[nodiscard]] int integer(const std::string& column, std::int64_t row) const;
  [[nodiscard]] bool flag(const std::string& column, std::int64_t row) const;
  [[nodiscard]] std::string text(const std::string& column, std::int64_t row) const;
  /// The frame of a direction, such as "J2000".
  [[nodiscard]] std::string frame(const std::string& column, std::int64_t row) const;

  /// An array, which lasts until the next one of its column is read.
  template <typename Number>
  struct Cell {
    const Number* numbers;
    std::int64_t size;
  };
  /// Of bool, int, float, double or std::complex<float>.
  template <typename Number>
  [[nodiscard]] Cell<Number> cell(const std::string& column, std::int64_t row) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft::radio
