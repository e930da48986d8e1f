! FINUFFT's options as a module. Compile this file with your own.
module finufft_mod
  use, intrinsic :: iso_c_binding
  implicit none
  include 'finufft.fh'
end module
