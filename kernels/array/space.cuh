// How threads share the points of a program's space. The interpreter and compiled programs both follow this file, so
// they add up in the same order. ext/sgc_array/src/backend/cuda/plan.rs makes the plan.
//
// The kept axes are cut into items, and the reduced axes into terms. A team of threads shares the terms of an item.
// A thread works on a quad at a time: four points along the innermost reduced axis for ROWS, and otherwise along the
// innermost kept axis.

#define EACH_LANE UNROLL for (int k = 0; k < 4; k++)

enum Mode : u32 {
  ELEMENTS,  // nothing is reduced
  TILES,     // likewise, and a block has a square of the two innermost axes, as an input runs along the second
  ROWS,      // the threads of a team are neighbours
  COLUMNS,   // neighbouring threads have neighbouring items
};

// When several blocks share the terms of an item, one launch leaves partial totals and a second joins them.
enum Stage : u32 { WHOLE, SPLIT, JOIN };

// A view's stride along a quad is 1, 0, neither, or not known in advance.
enum Access : u32 { UNIT, BROADCAST, STRIDED, UNKNOWN };

// What a compiled program knows in advance.
struct Form {
  Mode mode;
  u32 packed;         // whether a quad is four neighbours, and aligned in every UNIT view
  u32 kept, reduced;  // how many axes
};

struct Plan {
  u64 items, terms;
  u64 extent, gap;  // the length of the quads' axis, and the distance between the points of a quad that is not packed
  Packed* partials;
  u32 across, parts;  // the blocks are `parts` runs of `across`
  u32 team_shift;
  Stage stage;
};

// The words are the kept and then the reduced axes, innermost first, each as a count and the two numbers that divide
// by it; then the views, each as an address and a stride for every axis; then the scalars.
template <int WORDS> struct Launch {
  Plan plan;
  u64 words[WORDS];
};

// An index along the innermost of some axes, and the row-major position among the others.
struct Split { u64 first, rest; };

struct Place {
  Split kept, reduced;
  int count;  // of the quad's points that exist
};

// A program that gathers asks for "st.global.cs", so that its results do not push its table out of the cache.
#ifndef WIDE_STORE
#define WIDE_STORE "st.global"
#endif

// Written in C, this is often merged with the stores of single elements, and then split into four like them.
template <class T> DEVICE void store_whole(u64 address, const Quad<T>& quad) {
  u64 a = bits_of(quad.at[0]), b = bits_of(quad.at[1]), c = bits_of(quad.at[2]), d = bits_of(quad.at[3]);
  if constexpr (sizeof(T) == 8) {
    asm volatile(WIDE_STORE ".v2.b64 [%0], {%1, %2};" : : "l"(address), "l"(a), "l"(b));
    asm volatile(WIDE_STORE ".v2.b64 [%0 + 16], {%1, %2};" : : "l"(address), "l"(c), "l"(d));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile(WIDE_STORE ".v4.b32 [%0], {%1, %2, %3, %4};"
                 : : "l"(address), "r"(u32(a)), "r"(u32(b)), "r"(u32(c)), "r"(u32(d)));
  } else if constexpr (sizeof(T) == 2) {
    asm volatile(WIDE_STORE ".v4.b16 [%0], {%1, %2, %3, %4};"
                 : : "l"(address), "h"(u16(a)), "h"(u16(b)), "h"(u16(c)), "h"(u16(d)));
  } else {
    u32 bytes = u8(a) | u32(u8(b)) << 8 | u32(u8(c)) << 16 | u32(u8(d)) << 24;
    asm volatile(WIDE_STORE ".b32 [%0], %1;" : : "l"(address), "r"(bytes));
  }
}

// Where a quad lies in a view. A point that does not exist stands for the first, so no made-up value is computed on.
struct Lanes {
  u64 base;
  i64 first, step;
  int count;
  bool whole;

  DEVICE i64 offset(int k) const { return k < count ? first + k * step : first; }
  template <class T> DEVICE T* at(i64 offset) const {
    T* element = reinterpret_cast<T*>(base) + offset;
    __builtin_assume(__isGlobal(element));
    return element;
  }

  template <class T> DEVICE Quad<T> load() const {
    if (whole) return *reinterpret_cast<const Quad<T>*>(at<T>(first));
    Quad<T> quad;
    EACH_LANE quad.at[k] = *at<T>(offset(k));
    return quad;
  }

  template <class T> DEVICE void store(const Quad<T>& quad) const {
    if (whole) {
      store_whole(base + first * sizeof(T), quad);
    } else {
      EACH_LANE if (k < count) *at<T>(first + k * step) = quad.at[k];
    }
  }

  template <class T> DEVICE bool stays_whole(const Quad<i64>& by) const {
    bool alike = by.at[0] == by.at[1] && by.at[0] == by.at[2] && by.at[0] == by.at[3] && by.at[0] != NOWHERE;
    return whole && alike && (base + (first + by.at[0]) * sizeof(T)) % alignof(Quad<T>) == 0;
  }

  template <class T> DEVICE Quad<T> gather(const Quad<i64>& by) const {
    if (stays_whole<T>(by)) return *reinterpret_cast<const Quad<T>*>(at<T>(first + by.at[0]));
    Quad<T> quad;
    EACH_LANE quad.at[k] = by.at[k] == NOWHERE ? T() : *at<T>(offset(k) + by.at[k]);
    return quad;
  }

  template <class T> DEVICE void scatter(const Quad<T>& quad, const Quad<i64>& by) const {
    if (stays_whole<T>(by)) {
      store_whole(base + (first + by.at[0]) * sizeof(T), quad);
    } else {
      EACH_LANE if (k < count && by.at[k] != NOWHERE) *at<T>(first + k * step + by.at[k]) = quad.at[k];
    }
  }

  DEVICE i64 position(int k) const { return i64(base) + offset(k); }
};

__shared__ Packed totals_of_threads[THREADS];

struct Worker {
  const Plan& plan;
  const u64* words;
  Form form;
  u64 item, first_term, term_step;
  u32 member, part;
  Split kept;
  bool active;  // a thread past the last item repeats that one to keep its team whole, and stores nothing

  DEVICE Worker(const Plan& plan, const u64* words, Form form, u32 block) : plan(plan), words(words), form(form) {
    bool reduces = form.mode >= ROWS;
    u32 shift = reduces ? plan.team_shift : 0, width = THREADS >> shift;
    part = reduces && plan.parts > 1 ? block / plan.across : 0;
    member = form.mode == ROWS ? threadIdx.x & ((1 << shift) - 1) : reduces ? threadIdx.x >> (8 - shift) : 0;
    first_term = (u64(part) << shift) + member;
    term_step = u64(plan.parts) << shift;
    u32 own = form.mode == ROWS ? threadIdx.x >> shift : reduces ? threadIdx.x & (width - 1) : threadIdx.x;
    item = u64(block - part * plan.across) * width + own;
    active = item < plan.items;
    if (reduces) item = min(item, plan.items - 1);
    kept = form.mode == TILES ? in_tile(block) : split(item, 0, form.kept);
  }

  // A tile is 8 quads by 32. A warp has the part of it in which its stores fill whole sectors of 32 bytes.
  DEVICE Split in_tile(u32 block) {
    u32 across = u32((words[0] + 7) / 8), down = u32((words[3] + 31) / 32), thread = threadIdx.x;
    u64 x = form.packed ? u64(block % across) * 8 + thread / 8 % 8 : u64(block % across) * 32 + thread % 8;
    u64 y = u64(block / across % down) * 32 + (form.packed ? thread / 64 * 8 + thread % 8 : thread / 8);
    active = x < (form.packed ? words[0] : plan.extent) && y < words[3];
    return {x, block / across / down * words[3] + y};
  }

  DEVICE Split divide(u64 position, u32 axis) const {
    u64 rest = (__umul64hi(position, words[3 * axis + 1]) + position) >> words[3 * axis + 2];
    return {position - rest * words[3 * axis], rest};
  }

  DEVICE Split split(u64 position, u32 axis, u32 rank) const {
    return rank > 1 ? divide(position, axis) : Split{position, 0};
  }

  // Turns the number of a quad into the index of its first point, and counts its points.
  DEVICE int open(u64& first) const {
    if (form.packed) return first *= 4, 4;
    u64 left = plan.extent - first;
    return 1 + (plan.gap < left) + (2 * plan.gap < left) + (3 * plan.gap < left);
  }

  DEVICE Place at(u64 term) const {
    Place place = {kept, split(term, form.kept, form.reduced)};
    u64 first = form.mode == ROWS ? place.reduced.first : place.kept.first;
    place.count = open(first);
    if (form.mode == ROWS) place.reduced.first = first;
    else place.kept.first = first;
    return place;
  }

  // The place of what there is once for each row.
  DEVICE Place row() const {
    Place place = {kept, {0, 0}, 1};
    if (form.mode != ROWS) place.count = open(place.kept.first);
    return place;
  }

  DEVICE u32 view_word(u32 view) const { return (3 + view) * (form.kept + form.reduced) + view; }
  DEVICE i64 quad_stride(u32 view) const { return words[view_word(view) + 1 + (form.mode == ROWS ? form.kept : 0)]; }

  DEVICE i64 along(u32 strides, Split index, u32 axis, u32 rank, i64 first_stride) const {
    if (rank == 0) return 0;
    i64 offset = index.first * first_stride;
    EACH_AXIS for (u32 d = axis + 1; d + 1 < axis + rank; d++) {
      index = divide(index.rest, d);
      offset += index.first * words[strides + d];
    }
    return rank > 1 ? offset + index.rest * words[strides + axis + rank - 1] : offset;
  }

  DEVICE Lanes lanes(u32 view, Access access, const Place& place) const {
    u32 strides = view_word(view) + 1;
    i64 stride = access == UNIT ? 1 : access == BROADCAST ? 0 : quad_stride(view);
    bool rows = form.mode == ROWS;
    i64 first = along(strides, place.kept, 0, form.kept, rows && form.kept > 0 ? words[strides] : stride);
    if (form.reduced > 0) {
      first += along(strides, place.reduced, form.kept, form.reduced, rows ? stride : words[strides + form.kept]);
    }
    i64 step = form.packed ? stride : stride * i64(plan.gap);
    return {words[strides - 1], first, step, place.count, form.packed && access != STRIDED && stride == 1};
  }

  // A thread has one total for a reduction along its quads, and four for one across them.
  DEVICE int total_count() const { return form.mode == ROWS ? 1 : 4; }

  DEVICE Packed* partial(u64 part, u32 reduction, u32 reductions) const {
    return plan.partials + ((part * reductions + reduction) * plan.items + item) * total_count();
  }

  // Every thread of the block calls this, and gets the total of its team.
  template <class Total, class Merge> DEVICE Total merge_team(Total total, Merge merge) const {
    u32 pace = form.mode == ROWS ? 1 : THREADS >> plan.team_shift, span = pace << plan.team_shift;
    ROLLED for (u32 distance = pace; distance < min(span, 32u); distance *= 2) {
      total = merge(total, from_lane(total, threadIdx.x % 32 ^ distance));
    }
    u32 step = max(pace, 32u), first = (threadIdx.x & ~(span - 1)) | (threadIdx.x & (step - 1));
    if (span <= step) return total;
    __syncthreads();
    totals_of_threads[threadIdx.x] = pack(total);
    __syncthreads();
    total = unpack<Total>(totals_of_threads[first]);
    ROLLED for (u32 other = step; other < span; other += step) {
      total = merge(total, unpack<Total>(totals_of_threads[first + other]));
    }
    return total;
  }
};
