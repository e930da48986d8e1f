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
  integer(c_int), parameter :: NUFFT_TOEPLITZ_AUTO = 0, NUFFT_TOEPLITZ_ALWAYS = 1, &
                               NUFFT_TOEPLITZ_NEVER = 2
  integer(c_int), parameter :: NUFFT_NO_TAPER = 0, NUFFT_HANN = 1, NUFFT_HAMMING = 2, &
                               NUFFT_TAYLOR = 3
  integer(c_int), parameter :: NUFFT_KAISER_BESSEL = 0, NUFFT_NEAREST = 1, NUFFT_LINEAR = 2, &
                               NUFFT_CUBIC = 3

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
    integer(c_int64_t) :: expected_points
  end type

  type, bind(c) :: nufft_info
    integer(c_int64_t) :: size
    integer(c_int) :: backend, gridding, width
    integer(c_int64_t) :: fine_grid(3)
    real(c_double) :: beta(3), predicted_error
    integer(c_int64_t) :: workspace_bytes, memory_bytes
  end type

  type, bind(c) :: nufft_solver_options
    integer(c_int64_t) :: size
    integer(c_int) :: iterations, toeplitz
    real(c_double) :: residual, regularization
  end type

  type, bind(c) :: nufft_solver_report
    integer(c_int64_t) :: size
    integer(c_int) :: iterations, converged, toeplitz
    real(c_double) :: residual
    type(c_ptr) :: residuals
  end type

  type, bind(c) :: nufft_image_axis
    real(c_double) :: start, step
    integer(c_int64_t) :: count
  end type

  ! Set its arrays with c_loc.
  type, bind(c) :: nufft_backprojection
    integer(c_int64_t) :: size, pulse_count, frequency_count
    type(c_ptr) :: frequencies, positions, receiver_positions
    type(c_ptr) :: reference_range, range_correction, phase_correction
    type(nufft_image_axis) :: x, y
    real(c_double) :: z
    type(c_ptr) :: heights, pixels
    integer(c_int64_t) :: pixel_count
    integer(c_int) :: precision, sign
    real(c_double) :: tolerance, scale
    integer(c_int) :: uniform_frequencies, taper(2), interpolation, skip_invalid, width
    real(c_double) :: oversampling
    integer(c_int) :: backend, device, threads, deterministic
    integer(c_int64_t) :: memory_limit
    type(c_ptr) :: stream
  end type

  type, bind(c) :: nufft_backprojection_info
    integer(c_int64_t) :: size
    integer(c_int) :: backend, gridding, width, ambiguous
    real(c_double) :: oversampling, beta, predicted_error, unambiguous_range
    integer(c_int64_t) :: skipped_pulses, skipped_pixels, memory_bytes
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

    integer(c_int) function nufft_expect_type(plan, type) bind(c)
      import
      type(c_ptr), value :: plan
      integer(c_int), value :: type
    end function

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

    integer(c_int) function nufft_spread(plan, values, grids, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: grids(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_interpolate(plan, grids, values, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: grids(*)
      type(*), intent(inout) :: values(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_get_info(plan, info, size) bind(c)
      import
      type(c_ptr), value :: plan
      type(nufft_info), intent(out) :: info
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_type3_create(options, plan) bind(c)
      import
      type(nufft_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function

    subroutine nufft_type3_destroy(plan) bind(c)
      import
      type(c_ptr), value :: plan
    end subroutine

    integer(c_int) function nufft_type3_set_points(plan, points, count, targets, target_count, &
        precision) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: points(*), targets(*)
      integer(c_int64_t), value :: count, target_count
      integer(c_int), value :: precision
    end function

    integer(c_int) function nufft_type3_set_weights(plan, weights) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in), optional :: weights(*)
    end function

    integer(c_int) function nufft_type3_set_stream(plan, stream) bind(c)
      import
      type(c_ptr), value :: plan, stream
    end function

    integer(c_int) function nufft_type3_execute(plan, values, results, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: results(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_type3_execute_adjoint(plan, results, values, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: results(*)
      type(*), intent(inout) :: values(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_type3_get_info(plan, info, size) bind(c)
      import
      type(c_ptr), value :: plan
      type(nufft_info), intent(out) :: info
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_density_weights(options, points, precision, count, sets, &
        weights) bind(c)
      import
      type(nufft_options), intent(in) :: options
      type(*), intent(in) :: points(*)
      integer(c_int), value :: precision
      integer(c_int64_t), value :: count, sets
      type(*), intent(inout) :: weights(*)
    end function

    integer(c_int) function nufft_default_solver_options(solver, size) bind(c)
      import
      type(nufft_solver_options), intent(out) :: solver
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_inverse_create(options, solver, plan) bind(c)
      import
      type(nufft_options), intent(in) :: options
      type(nufft_solver_options), intent(in), optional :: solver
      type(c_ptr), intent(out) :: plan
    end function

    subroutine nufft_inverse_destroy(plan) bind(c)
      import
      type(c_ptr), value :: plan
    end subroutine

    integer(c_int) function nufft_inverse_set_points(plan, points, precision, count, sets) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: points(*)
      integer(c_int), value :: precision
      integer(c_int64_t), value :: count, sets
    end function

    integer(c_int) function nufft_inverse_set_weights(plan, weights) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in), optional :: weights(*)
    end function

    integer(c_int) function nufft_inverse_set_coil_maps(plan, maps, coils) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in), optional :: maps(*)
      integer(c_int64_t), value :: coils
    end function

    integer(c_int) function nufft_inverse_set_regularization(plan, regularization) bind(c)
      import
      type(c_ptr), value :: plan
      real(c_double), value :: regularization
    end function

    integer(c_int) function nufft_inverse_set_stream(plan, stream) bind(c)
      import
      type(c_ptr), value :: plan, stream
    end function

    integer(c_int) function nufft_inverse_solve(plan, values, images, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: images(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_inverse_refine(plan, values, images, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: images(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_inverse_forward(plan, images, values, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: images(*)
      type(*), intent(inout) :: values(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_inverse_adjoint(plan, values, images, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: images(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_inverse_normal(plan, images, products, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: images(*)
      type(*), intent(inout) :: products(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_inverse_solve_normal(plan, right_sides, images, batch) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: right_sides(*)
      type(*), intent(inout) :: images(*)
      integer(c_int64_t), value :: batch
    end function

    integer(c_int) function nufft_inverse_get_report(plan, report, size) bind(c)
      import
      type(c_ptr), value :: plan
      type(nufft_solver_report), intent(out) :: report
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_inverse_get_info(plan, info, size) bind(c)
      import
      type(c_ptr), value :: plan
      type(nufft_info), intent(out) :: info
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_default_backprojection(job, size) bind(c)
      import
      type(nufft_backprojection), intent(out) :: job
      integer(c_size_t), value :: size
    end function

    integer(c_int) function nufft_backprojector_create(job, plan) bind(c)
      import
      type(nufft_backprojection), intent(in) :: job
      type(c_ptr), intent(out) :: plan
    end function

    subroutine nufft_backprojector_destroy(plan) bind(c)
      import
      type(c_ptr), value :: plan
    end subroutine

    integer(c_int) function nufft_form_image(plan, values, image) bind(c)
      import
      type(c_ptr), value :: plan
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: image(*)
    end function

    integer(c_int) function nufft_add_pulses(plan, first_pulse, pulses, values, image) bind(c)
      import
      type(c_ptr), value :: plan
      integer(c_int64_t), value :: first_pulse, pulses
      type(*), intent(in) :: values(*)
      type(*), intent(inout) :: image(*)
    end function

    integer(c_int) function nufft_backprojector_get_info(plan, info, size) bind(c)
      import
      type(c_ptr), value :: plan
      type(nufft_backprojection_info), intent(out) :: info
      integer(c_size_t), value :: size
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
