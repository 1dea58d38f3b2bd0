// Every score of sparse rows, row-major.
// Block (x, y) takes query x, and every gridDim.y-th batch of the corpus's rows.
extern "C" __global__ void __launch_bounds__(THREADS)
madison_scores(const Rows queries, const Rows corpus, float* out, const Scoring scoring, u32 lanes) {
  __shared__ Entry stage[STAGED];
  const Query query(queries, blockIdx.x, stage);
  __syncthreads();
  u32 batch = THREADS / lanes;
  for (u32 first = blockIdx.y * batch; first < corpus.count; first += gridDim.y * batch) {
    u32 number = first + threadIdx.x / lanes;
    Row row = {};
    if (number < corpus.count && query.row.len > 0) row = corpus.rows[number];
    double score = scoring.score(query.overlap(corpus.entries_of(row), row.len, lanes).sum, query.row, row);
    if (number < corpus.count && threadIdx.x % lanes == 0) {
      out[(u64)blockIdx.x * corpus.count + number] = scoring.metric == SQRT_DOT ? sqrt(score) : score;
    }
  }
}
