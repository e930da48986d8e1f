#include "run/failure.hpp"

#include <cerrno>
#include <new>
#include <system_error>

namespace nufft::run {

void throw_if_stopped(const StopFlag& stop) {
  if (stop) throw Interrupted("run again with --resume to go on from here");
}

Failure Failure::current() {
  try {
    throw;
  } catch (const Interrupted& error) {
    return {Kind::interrupted, error.what()};
  } catch (const InputError& error) {
    return {Kind::input, error.what()};
  } catch (const ResourceError& error) {
    return {Kind::resource, error.what()};
  } catch (const DeviceError& error) {
    return {Kind::resource, error.what()};
  } catch (const std::bad_alloc&) {
    return {Kind::resource, "out of memory; set a lower compute.memory_limit"};
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    const bool ran_out = code == ENOSPC || code == EDQUOT || code == EFBIG || code == ENOMEM ||
                         code == EAGAIN || code == EMFILE || code == EIO;
    return {ran_out ? Kind::resource : Kind::input, error.what()};
  } catch (const std::exception& error) {
    return {Kind::internal, error.what()};
  }
}

void Failure::raise() const {
  if (kind == Kind::input) throw InputError(message);
  if (kind == Kind::resource) throw ResourceError(message);
  if (kind == Kind::interrupted) throw Interrupted(message);
  throw Error(message);
}

}  // namespace nufft::run
