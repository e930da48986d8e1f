// Some damaged files make a format's library crash, or loop for ever, where it should report an
// error. That cannot be caught within the process. So the reading that is at risk is first tried in
// a child process, and the program itself goes on only with files that the child got through.

#pragma once

#include <filesystem>
#include <functional>

namespace nufft::io {

/// Runs `read` in a forked child, where it must call its argument after each small step: a step
/// that takes seconds of processor time counts as an endless loop. Throws an InputError that names
/// `file` if the child crashes or loops, and passes on the child's own InputError.
///
/// A child that stands still is replaced by another, so `read` may begin more than once.
///
/// `part` says what is read. The same part of an unchanged file is rehearsed only once.
void rehearse(const std::filesystem::path& file, const std::string& part,
              const std::function<void(const std::function<void()>& step_done)>& read);

}  // namespace nufft::io
