// Moves elements between a contiguous list and the row-major positions of a view that the source gives.
// A position outside the view reads as zero and is not written. Item is an integer of the elements' size.

KERNEL array_index(const Source source, const View<Item> view, u64 view_size, Item* list, u64 size) {
  u64 start = quad_start();
  if (start >= size) return;
  int count = quad_count(size - start);
  Quad<Value> positions = source.load(start, count);
#if GATHER
  Quad<Item> items;
  UNROLL for (int k = 0; k < 4; k++) items.at[k] = u64(positions.at[k]) < view_size ? view[positions.at[k]] : 0;
  write_quad(list + start, items, count);
#else
  UNROLL for (int k = 0; k < 4; k++) {
    if (k < count && u64(positions.at[k]) < view_size) view[positions.at[k]] = list[start + k];
  }
#endif
}
