// Reads the pivots of column-major LU factors, a warp to each.
//
//   Element   f32 or f64; a complex number is two

// With `signed_pivots`, it gives numbers whose product is the determinant. Without, it marks the matrices that have a
// pivot no larger than the rounding error of the sum that made it.
KERNEL array_pivots(const Element* factors, const i32* swaps, i32* failures, Element* signed_pivots, u64 n, u64 pivots,
                    u32 parts) {
  constexpr Element EPSILON = same<Element, f32> ? 0x1p-23 : 0x1p-52;
  u64 pivot = u64(blockIdx.x) * WARPS + threadIdx.x / 32, matrix = pivot / n, k = pivot % n;
  u32 lane = threadIdx.x % 32;
  if (pivot >= pivots) return;
  auto at = [&](u64 row, u64 column) { return factors + ((matrix * n + column) * n + row) * parts; };
  if (signed_pivots) {
    Element sign = swaps[pivot] == k + 1 ? 1 : -1;
    if (lane < parts) signed_pivots[pivot * parts + lane] = failures[matrix] > 0 ? 0 : sign * at(k, k)[lane];
    return;
  }
  auto size = [&](u64 row, u64 column) { return fabs(at(row, column)[0]) + (parts == 2 ? fabs(at(row, column)[1]) : 0); };
  Element sum = 0;
  for (u64 j = lane; j < k; j += 32) sum += size(k, j) * size(j, k);
  UNROLL for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  if (lane == 0 && size(k, k) <= EPSILON * sum) atomicMax(failures + matrix, i32(k + 1));
}
