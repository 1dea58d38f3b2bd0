// Writes an expression's elements to memory.

#if DENSE
KERNEL array_map(const Source source, Element* target, u64 size) {
#else
KERNEL array_map(const Source source, const View<Element> target, u64 size) {
#endif
  u64 start = quad_start();
  if (start >= size) return;
  int count = quad_count(size - start);
  Quad<Value> values = source.load(start, count);
  Quad<Element> results;
  UNROLL for (int k = 0; k < 4; k++) results.at[k] = stored_as<Element>(values.at[k]);
#if DENSE
  write_quad(target + start, results, count);
#else
  target.write(start, results, count);
#endif
}
