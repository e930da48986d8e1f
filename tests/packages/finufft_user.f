c     A program for FINUFFT's Fortran interface.
      program user
      implicit none
      include 'finufft.fh'
      type(finufft_opts) opts
      integer*8 plan, count, modes(3)
      integer status
      real*8 x(1), y(1), unused(1)
      complex*16 c(1), f(0:3, 0:2)
      count = 1
      modes = [4, 3, 1]
      x = 0.3d0
      y = -1.1d0
      c = 2
      call finufft_default_opts(opts)
      opts%modeord = 1
      call finufft2d1(count, x, y, c, 1, 1d-9, modes(1), modes(2), f,
     $     opts, status)
      if (status /= 0) error stop 'finufft2d1'
      if (abs(f(1, 2) - 2 * exp((0, 1.4d0))) > 1d-8) error stop 'mode'
      call finufft_makeplan(2, 2, modes, -1, 1, 1d-9, plan, opts,
     $     status)
      call finufft_setpts(plan, count, x, y, unused, count, unused,
     $     unused, unused, status)
      call finufft_execute(plan, c, f, status)
      if (abs(c(1) - 24) > 1d-7) error stop 'value'
      call finufft_destroy(plan, status)
      print '(a)', 'right'
      end
