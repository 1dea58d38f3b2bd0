// What the body of a compiled program is written in. ext/sgc_array/src/backend/cuda/render.rs writes that body, and
// defines FORM, and TRIPS: the quads that a thread has in flight, or holds in registers from pass to pass.

// The thread's terms from `start` on, with the place of each as `at`.
#define EACH_TRIP(start)                                              \
  UNROLL for (int t = 0; t < TRIPS; t++)                              \
    if (const u64 term = start + t * me.term_step; FORM.mode < ROWS || term < launch.plan.terms) \
      if (const Place at = me.at(term); true)

// A reduction in the hands of one thread.
template <class Total> struct Totals {
  static constexpr int COUNT = FORM.mode == ROWS ? 1 : 4;
  Total of[COUNT];

  DEVICE Totals() { UNROLL for (int k = 0; k < COUNT; k++) of[k] = Total::empty(); }

  template <class T> DEVICE void add(const Place& at, int k, T value, u64 index) {
    if (FORM.mode != ROWS || k < at.count) of[k % COUNT].add(value, index);
  }

  DEVICE void merge_team(const Worker& me) {
    UNROLL for (int k = 0; k < COUNT; k++) {
      of[k] = me.merge_team(of[k], [](Total total, Total other) { return total.merge(other), total; });
    }
  }

  DEVICE void put(Packed* partial) const { UNROLL for (int k = 0; k < COUNT; k++) partial[k] = pack(of[k]); }
  DEVICE void take(const Packed* partial) { UNROLL for (int k = 0; k < COUNT; k++) of[k].merge(unpack<Total>(partial[k])); }

  template <class Stored> DEVICE ValueOf<Stored> result(int k) const {
    return value_of(of[k % COUNT].template result<Stored>());
  }
};

template <class T> using Promoted = decltype(+T());

template <class Stored, class T> DEVICE Quad<Stored> stored_quad(const Quad<T>& values) {
  Quad<Stored> quad;
  EACH_LANE quad.at[k] = stored_as<Stored>(values.at[k]);
  return quad;
}
