// Searches among elements that are in order, and for those that would come first.

KERNEL array_search(const Key* table, u64 length, const Key* values, u64 count, const Order order, u32* places,
                    u32 index_words, u32 after) {
  u64 at = u64(blockIdx.x) * THREADS + threadIdx.x, low = 0;
  if (at >= count) return;
  Key wanted = order.rank(values[at]);
  for (u64 left = length; left > 0;) {
    u64 half = left / 2;
    Key rank = order.rank(table[low + half]);
    bool precedes = rank < wanted || (after && rank == wanted);
    low += precedes ? half + 1 : 0;
    left = precedes ? left - half - 1 : half;
  }
  if (index_words == 1) places[at] = u32(low);
  else reinterpret_cast<u64*>(places)[at] = low;
}

// Each row is cut into `chunks`, none shorter than `kept`. Of each, that many are chosen, and stay in their order.
struct Selection {
  const Key* keys;
  const u32* places;  // null stands for 0, 1, 2, ...
  Key* chosen;
  u32* chosen_places;
  u64 length, teams;
  u32 chunks, kept;
  Order order;
};

DEVICE u32 sum_of_warp(u32 value) {
  UNROLL for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

// A team, which is a warp or a block, holds a chunk in registers. So memory is read once, while the rank of the last
// element to be chosen is found bit by bit.
template <int TEAM, int ITEMS> DEVICE void select(const Selection& job) {
  __shared__ u32 of_warp[2][WARPS];
  u32 lane = threadIdx.x % 32, warp = threadIdx.x % TEAM / 32, turn = 0, before;
  u64 team = u64(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM;
  if (team >= job.teams) return;
  u64 chunk = team % job.chunks, start = chunk * job.length / job.chunks, first = team / job.chunks * job.length + start;
  u32 size = u32((chunk + 1) * job.length / job.chunks - start), own = warp * 32 * ITEMS + lane;

  // The team's sum, with that of its earlier warps in `before`.
  auto sum_of_team = [&](u32 value) {
    u32 sum = sum_of_warp(value);
    before = 0;
    if (TEAM == 32) return sum;
    if (lane == 0) of_warp[turn][warp] = sum;
    __syncthreads();
    sum = 0;
    UNROLL for (int w = 0; w < WARPS; w++) sum += of_warp[turn][w], before = w + 1 == warp ? sum : before;
    turn ^= 1;
    return sum;
  };

  Key ranks[ITEMS], bound = 0;
  UNROLL for (int i = 0; i < ITEMS; i++) ranks[i] = own + i * 32 < size ? job.keys[first + own + i * 32] : job.order.last();
  UNROLL for (int i = 0; i < ITEMS; i++) ranks[i] = job.order.rank(ranks[i]);
  ROLLED for (Key bit = SIGN; bit != 0; bit >>= 1) {
    u32 below = 0;
    UNROLL for (int i = 0; i < ITEMS; i++) below += ranks[i] < Key(bound | bit);
    below = sum_of_team(below);
    if (below <= job.kept) bound |= bit;
    if (below == job.kept) break;
  }

  // All below the bound are chosen, and the earliest of those at it. The two counts share a word.
  u32 counts = 0;
  UNROLL for (int i = 0; i < ITEMS; i++) counts += ranks[i] < bound ? 1 : ranks[i] == bound ? 0x10000 : 0;
  u32 ties = job.kept - u16(sum_of_team(counts)), less = u16(before), equal = before >> 16, earlier = (1u << lane) - 1;
  UNROLL for (int i = 0; i < ITEMS; i++) {
    u32 are_less = __ballot_sync(ALL_LANES, ranks[i] < bound), are_equal = __ballot_sync(ALL_LANES, ranks[i] == bound);
    if ((are_less | are_equal) == 0) continue;
    u32 tie = equal + __popc(are_equal & earlier);
    if (ranks[i] < bound || (ranks[i] == bound && tie < ties)) {
      u64 to = team * job.kept + less + __popc(are_less & earlier) + min(tie, ties), from = first + own + i * 32;
      job.chosen[to] = job.keys[from];
      job.chosen_places[to] = job.places ? job.places[from] : u32(start) + own + i * 32;
    }
    less += __popc(are_less), equal += __popc(are_equal);
  }
}

KERNEL array_select_1024(const Selection job) { select<32, 32>(job); }
KERNEL array_select_2048(const Selection job) { select<THREADS, 8>(job); }
KERNEL array_select_8192(const Selection job) { select<THREADS, 32>(job); }
