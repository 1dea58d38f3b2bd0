// The inverted index, as ext/madison/src/postings.rs describes it.

constexpr float SCALE = 32000;
constexpr float UNIT = 15625;
constexpr u32 MAX_TERMS = 8000;
constexpr u32 LEVELS = 12;

struct Index {
  u32* starts;
  u32* postings;
  u32* posting_rows;
  u32* tile_ends;
  float* peaks;
  u8* heads;
  // For each row, 128 bits, of which bit `column % 128` is set for each of its columns.
  uint4* signatures;
  // For each posting, the share of its row's squared norm that lies in its column and the commoner ones, in 255ths,
  // rounded up. It is null unless the rows are short.
  u8* shares;
  u32 tabled;
  u32 tiles;
  u32 tile_bits;  // a tile has two to this power of rows
  u32 lanes;      // the fewest that share the scoring of a row

  // The place of a column's first posting whose row is at least `row`.
  __device__ u32 seek(u32 column, u32 row) const {
    u32 low = starts[column], high = starts[column + 1];
    while (low < high) {
      u32 middle = low + (high - low) / 2;
      if (posting_rows[middle] < row) low = middle + 1; else high = middle;
    }
    return low;
  }

  __device__ u32 tile_end(u32 column, u32 tile) const {
    return column < tabled ? tile_ends[column * tiles + tile] : seek(column, (tile + 1) << tile_bits);
  }
};
