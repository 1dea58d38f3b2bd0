// Prints the median time of saxpy on 2^22 floats, in seconds, as a plain loop on one core.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COUNT = 1 << 22, ROUNDS = 21 };

#ifdef PLAIN
// As the kernel has it. At -O2, gcc uses vector instructions only for the other form.
__attribute__((noipa)) static void saxpy(float a, const float* x, float* y, int n) {
#else
__attribute__((noinline)) static void saxpy(float a, const float* restrict x, float* restrict y, const int n) {
#endif
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static int compare(const void* a, const void* b) { return (*(double*)a > *(double*)b) - (*(double*)a < *(double*)b); }

int main(void) {
  float *x = malloc(COUNT * sizeof *x), *y = malloc(COUNT * sizeof *y);
  double times[ROUNDS];
  for (int i = 0; i < COUNT; i++) x[i] = y[i] = i % 7;
  for (int round = 0; round < ROUNDS; round++) {
    double start = now();
    saxpy(2, x, y, COUNT);
    times[round] = now() - start;
  }
  qsort(times, ROUNDS, sizeof *times, compare);
  printf("%g", times[ROUNDS / 2]);
  return y[1] != 1 + 2 * ROUNDS;
}
