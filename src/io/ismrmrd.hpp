#pragma once

// ISMRMRD raw data: an HDF5 list of records {head, traj, data}, one for each readout.

#include "io/files.hpp"

namespace nufft::io {

/// The imaging records. Those that differ in slice, contrast, phase, repetition, set or encoding
/// space form groups of M samples each, in the file's order.
struct Acquisitions {
  ArrayPointer values{};      ///< [groups, channels, M]
  ArrayPointer trajectory{};  ///< [groups, M, columns], of no columns where none is stored.
  Shape batch_shape{};        ///< Each counter that varies, and the channels.
  Shape record_shape{};       ///< [records, samples] where all are equally long, else [M].
};

bool holds_acquisitions(const DatasetPath& path);
Acquisitions open_acquisitions(const DatasetPath& path);

/// [sets, M, dimensions], with one set where every group has the same trajectory. Columns beyond
/// `dimensions` must be all zero; 0 takes every column up to the last that is not.
ArrayPointer trajectory_points(const Acquisitions& acquisitions, int dimensions);

/// The encoded matrix size from the XML header beside the records, as x, y, z; empty without one.
Shape encoded_matrix(const DatasetPath& path);

}  // namespace nufft::io
