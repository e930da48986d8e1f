! The C interface for Fortran; nufft.h tells what each call does. Compile this file with your own.
!
! Arrays are in C order, so Fortran sees their axes reversed: points are x(dimensions, count), and
! coefficients for modes = [n1, n2] are f(n2, n1).
module nufft
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: NUFFT_OK = 0, NUFFT_INPUT_ERROR = 1, NUFFT_RESOURCE_ERROR = 2, &
                               NUFFT_DEVICE_ERROR = 3, NUFFT_INTERNAL_ERROR = 4
  integer(c_int), parameter :: NUFFT_SINGLE = 1, NUFFT_DOUBLE = 2
  integer(c_int), parameter :: NUFFT_AUTO = 0, NUFFT_GPU = 1, NUFFT_CPU = 2, NUFFT_DIRECT = 3
  integer(c_int), parameter :: NUFFT_RADIANS = 0, NUFFT_CYCLES = 1, NUFFT_CYCLES_PER_FOV = 2
  integer(c_int), parameter :: NUFFT_CENTERED = 0, NUFFT_FFT_ORDER = 1

  type, bind(c) :: nufft_options
    integer(c_int64_t) :: size
    integer(c_int) :: dimensions, precision
    integer(c_int64_t) :: modes(3)
    real(c_double) :: tolerance, scale, spacing(3), origin(3)
    integer(c_int) :: sign, strict, units, mode_order, backend, device, threads, deterministic
    integer(c_int) :: external_workspace, width
    real(c_double) :: oversampling
    integer(c_int64_t) :: batch, memory_limit
    type(c_ptr) :: stream
  end type

  interface
    integer(c_int) function nufft_default_options(options, size) bind(c)
      import
      type(nufft_options), intent(out) :: options
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_create(options, plan) bind(c)
      import
      type(nufft_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function

    subroutine nufft_destroy(plan) bind(c)
      import
      type(c_ptr), value :: plan
    end subroutine

    integer(c_int) function nufft_set_points(plan, points, precision, count, sets) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: points(*)
      integer(c_int), value :: precision
      integer(c_int64_t), value :: count, sets
    end function

    integer(c_int) function nufft_set_axes(plan, axis0, axis1, axis2, precision, count, sets) &
        bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: axis0(*)
      type(*), intent(in), optional :: axis1(*), axis2(*)
      integer(c_int), value :: precision
      integer(c_int64_t), value :: count, sets
    end function

    integer(c_int) function nufft_set_weights(plan, weights) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in), optional :: weights(*)
    end function

    integer(c_int) function nufft_workspace_bytes(plan, bytes) bind(c)
      import
      type(c_ptr), value :: plan
      integer(c_int64_t), intent(out) :: bytes
    end function

    integer(c_int) function nufft_set_workspace(plan, workspace, bytes) bind(c)
      import
      type(c_ptr), value :: plan, workspace
      integer(c_int64_t), value :: bytes
    end function

    integer(c_int) function nufft_set_stream(plan, stream) bind(c)
      import
      type(c_ptr), value :: plan, stream
    end function

    integer(c_int) function nufft_type1(plan, values, coefficients, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: coefficients(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_type2(plan, coefficients, values, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: coefficients(*)
      type(*), intent(inout) :: values(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_type3(options, points, count, targets, target_count, &
                                        precision, values, results) bind(c)
      import
      type(nufft_options), intent(in) :: options
      type(*), intent(in) :: points(*), targets(*), values(*)
      integer(c_int64_t), value :: count, target_count
      integer(c_int), value :: precision
      type(*), intent(inout) :: results(*)
    end function

    pure real(c_double) function nufft_i0(x) bind(c)
      import
      real(c_double), value :: x
    end function
  end interface

contains

  ! nufft_last_error as a Fortran string.
  function nufft_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    interface
      type(c_ptr) function error_pointer() bind(c, name="nufft_last_error")
        import
      end function

      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(error_pointer(), letters, [strlen(error_pointer())])
    message = transfer(letters, repeat(" ", size(letters)))
  end function

end module
