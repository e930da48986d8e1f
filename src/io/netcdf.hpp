// What netCDF's conventions add to the HDF5 datasets in which netCDF-4 stores its variables.

#pragma once

#include "io/hdf5_dataset.hpp"

namespace nufft::io {

/// Reads signed integers as unsigned where the attribute `_Unsigned` says so.
void apply_unsigned(hid_t dataset, Encoding& encoding);

/// Notes what netCDF's readers would do with the numbers, and this one does not.
void note_conventions(hid_t dataset, const Encoding& encoding, ArrayInfo& info);

/// netCDF marks floating-point numbers that are missing with 9.97e36, unless the variable names
/// another fill value. The view refuses to read that number; any other array is returned as it is.
ArrayPointer refusing_default_fill(hid_t dataset, const Encoding& encoding, ArrayPointer array);

}  // namespace nufft::io
