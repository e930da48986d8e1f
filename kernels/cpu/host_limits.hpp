#pragma once

#include <cstdint>
#include <string>

namespace nufft::cpu {

// Each reads Linux's /proc and /sys under `root`, which only a test sets.

/// The least of what the system and each control group above this process could still give it,
/// counting cached files that would be dropped. The largest int64 where nothing is known.
std::int64_t available_memory(const std::string& root = "");

/// The cores' worth of time that the control groups allow, rounded up. The largest int for all.
int core_quota(const std::string& root = "");

std::string processor_name(const std::string& root = "");

}  // namespace nufft::cpu
