/* A program for FINUFFT's C interface, where the first coordinate drives the fastest axis. */
#include <finufft.h>
#include <stdio.h>

#define REQUIRE(condition) \
  if (!(condition)) return printf("failed: %s\n", #condition)

int main(void) {
  const double x[] = {0.3}, y[] = {-1.1}, z[] = {2.0}, s[] = {7.5};
  double complex c[] = {2, 3 * I}, f[2][2][3][4], back[2];
  /* Mode (k1, k2, k3) = (1, -1, -1) of the second vector. An isign of 0 means +1. */
  const double complex phasor = cexp(I * (0.3 + 1.1 - 2.0));
  REQUIRE(finufft3d1many(2, 1, x, y, z, c, 0, 1e-9, 4, 3, 2, &f[0][0][0][0], NULL) == 0);
  REQUIRE(cabs(f[1][0][0][3] - c[1] * phasor) < 1e-8);
  REQUIRE(finufft3d2(1, x, y, z, back, -5, 1e-9, 4, 3, 2, &f[0][0][0][0], NULL) == 0);
  REQUIRE(cabs(back[0] - 24 * c[0]) < 1e-7);

  const float xf[] = {0.25F}, sf[] = {3};
  float complex cf[] = {1}, ff[1];
  REQUIRE(finufftf1d3(1, xf, cf, -1, 1e-7F, 1, sf, ff, NULL) == 0);
  REQUIRE(cabs(ff[0] - cexp(-0.75 * I)) < 1e-6);

  finufft_opts opts;
  finufft_default_opts(&opts);
  opts.showwarn = 0;
  opts.upsampfac = 1.25;
  finufft_plan plan;
  REQUIRE(finufft_makeplan(3, 2, NULL, +1, 1, 1e-9, &plan, &opts) == 0);
  REQUIRE(finufft_execute(plan, c, back) == FINUFFT_ERR_INVALID_ARGUMENT);
  REQUIRE(finufft_setpts(plan, -1, x, y, NULL, 1, s, z, NULL) == FINUFFT_ERR_NUM_NU_PTS_INVALID);
  REQUIRE(finufft_setpts(plan, 1, x, NULL, NULL, 1, s, z, NULL) == FINUFFT_ERR_INVALID_ARGUMENT);
  REQUIRE(finufft_setpts(plan, 1, x, y, NULL, 1, s, z, NULL) == 0);
  REQUIRE(finufft_execute(plan, c, back) == 0);
  REQUIRE(cabs(back[0] - 2 * cexp(I * (0.3 * 7.5 - 1.1 * 2.0))) < 1e-8);
  REQUIRE(finufft_execute_adjoint(plan, c + 1, back) == 0);
  REQUIRE(cabs(c[1] - 2) < 1e-8);
  REQUIRE(finufft_destroy(plan) == 0);
  REQUIRE(finufft_makeplan(4, 2, NULL, +1, 1, 1e-9, &plan, &opts) != 0);
  REQUIRE(finufft1d1(1, x, c, +1, 0, 4, &f[0][0][0][0], &opts) == FINUFFT_ERR_EPS_TOO_SMALL);
  puts("right");
  return 0;
}
