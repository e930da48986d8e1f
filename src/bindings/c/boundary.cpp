#include "bindings/c/boundary.hpp"

#include "core/build_info.hpp"
#include "nufft/i0.hpp"

namespace nufft::c {
namespace {

/// Of a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error{};

nufft_status fail(nufft_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

}  // namespace

nufft_status record_exception() noexcept {
  try {
    throw;
  } catch (const InputError& error) {
    return fail(NUFFT_INPUT_ERROR, error.what());
  } catch (const ResourceError& error) {
    return fail(NUFFT_RESOURCE_ERROR, error.what());
  } catch (const DeviceError& error) {
    return fail(NUFFT_DEVICE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return fail(NUFFT_RESOURCE_ERROR, "out of memory");
  } catch (const std::exception& error) {
    return fail(NUFFT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(NUFFT_INTERNAL_ERROR, "an unknown exception");
  }
}

int within(int value, int least, int most, const char* name) {
  if (value < least || value > most) {
    throw InputError(fmt::format("{} is {}; it must be from {} to {}", name, value, least, most));
  }
  return value;
}

bool is_double(int precision) {
  return within(precision, NUFFT_SINGLE, NUFFT_DOUBLE, "precision") == NUFFT_DOUBLE;
}

Points interleaved(const void* data, int precision, std::int64_t count, int dimensions,
                   std::int64_t sets) {
  return is_double(precision)
             ? Points::interleaved(static_cast<const double*>(data), count, dimensions, sets)
             : Points::interleaved(static_cast<const float*>(data), count, dimensions, sets);
}

void require_known_size(std::int64_t size, std::span<const std::size_t> known, const char* name) {
  if (std::ranges::count(known, static_cast<std::size_t>(size)) > 0) return;
  throw InputError(fmt::format(
      "the size of {} is {}, but this library knows {}; pass sizeof the struct, start options from "
      "nufft_default_options or its like, and use the header of nufft {} or an earlier one",
      name, size, fmt::join(known, " and "), version_text));
}

}  // namespace nufft::c

const char* nufft_last_error(void) { return nufft::c::last_error.data(); }

const char* nufft_version(void) { return nufft::version_text; }

double nufft_i0(double x) { return nufft::i0(x); }
