#pragma once

/// Compiles a function of plain loops for each width of x86's vectors, and picks one when the
/// program starts. That choice runs too early for ThreadSanitizer.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define NUFFT_VECTOR_CLONES [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define NUFFT_VECTOR_CLONES
#endif
