// Dense rows as unit vectors of float16, laid out as tensor cores take them.
//
// A fragment is 16 rows by 16 columns, of which lane 4g + t holds, in the four words of a uint4, columns 2t and 2t + 1
// of rows g and g + 8, and then columns 2t + 8 and 2t + 9 of the same. A strip is four fragments down, and lies in
// memory a step of 16 columns at a time.

constexpr u32 STRIP = 64;
// What 1 becomes, so that small components keep their precision.
constexpr float HALF_UNIT = 1024;

// One round of filtering: some queries against a slice of the corpus, which is in a shuffled order.
struct Round {
  const uint4* queries;
  const uint4* corpus;
  // For each query, the product that a row must reach.
  float* marks;
  // For each query, `pitch` words of 64 bits, one for each strip of the slice. Bit 16t + 2n + c is for row 8n + 2t + c.
  // They are zero between rounds.
  u64* passed;
  // For each place in the shuffled order, its row.
  const u32* order;
  u32 count;  // of places
  u32 query_strips;
  u32 first_strip;
  u32 strips;
  u32 steps;
  u32 pitch;
  float error;  // the most by which a product of halves can fall short of the cosine
};
