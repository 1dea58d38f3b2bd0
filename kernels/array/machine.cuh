// How a thread of the interpreter carries out an instruction.

// The terms that an instruction serves.
struct Batch {
  Place at;    // of the first
  u64 term;
  u32 trips;
  u32 counts;  // a byte for each trip
  bool once;

  DEVICE int count(u32 t) const { return u8(counts >> (8 * t)); }
};

struct Machine {
  const Worker& me;
  Packed* slots;
  u32 reductions;

  DEVICE Batch batch(u64 term, u32 most_trips) const {
    Batch batch = {me.at(term), term, 1};
    batch.counts = batch.at.count;
    ROLLED for (; batch.trips < most_trips && (term += me.term_step) < me.plan.terms; batch.trips++) {
      u64 first = term;
      batch.counts |= (me.form.mode == ROWS ? me.open(first) : batch.at.count) << (8 * batch.trips);
    }
    return batch;
  }

  DEVICE Packed& slot(u32 operand, u32 further = 0) const { return slots[((operand & NUMBER) + further) * THREADS]; }

  DEVICE Quad<f32> floats(u32 operand, u32 t) const {
    if (!(operand & SCALAR)) return unpack<Quad<f32>>(slot(operand, operand & EACH ? t : 0));
    f32 x = from_bits<f32>(me.words[operand & NUMBER]);
    return {{x, x, x, x}};
  }

  DEVICE u64 get(u32 operand, u32 t, u32 k) const {
    if (operand & SCALAR) return me.words[operand & NUMBER];
    if (operand == NONE) return 0;
    if (!(operand & EACH)) t = 0;
    return operand & WIDE ? reinterpret_cast<u64*>(&slot(operand, 2 * t + k / 2))[k % 2] : slot(operand, t).at[k];
  }

  DEVICE void set(u32 target, u32 t, u32 k, u64 value) const {
    if (target & WIDE) reinterpret_cast<u64*>(&slot(target, 2 * t + k / 2))[k % 2] = value;
    else slot(target, t).at[k] = u32(value);
  }

  DEVICE void set_all(u32 target, u64 value) const {
    u32 low = u32(value), high = target & WIDE ? u32(value >> 32) : low;
    slot(target) = slot(target, target & WIDE ? 1 : 0) = Packed{{low, high, low, high}};
  }

  DEVICE void apply_quickly(Instruction now, u32 trips) const {
    u32 left = now.operand(0), right = now.operand(1);
    Packed* target = &slot(now.target());
    switch (now.variant()) {
#define X(number, T, call)                                            \
  case number:                                                        \
    ROLLED for (u32 t = 0; t < trips; t++) {                          \
      Quad<f32> xs = floats(left, t), ys = floats(right, t);          \
      EACH_LANE { T x = xs.at[k], y = ys.at[k]; xs.at[k] = call; }    \
      target[t * THREADS] = pack(xs);                                 \
    }                                                                 \
    break;
      QUICK(X)
#undef X
    }
  }

  template <class Total> DEVICE void add_quickly(Instruction now, const Batch& batch) const {
    ROLLED for (int lane = 0; lane < me.total_count(); lane++) {
      Total total = unpack<Total>(slot(now.target(), lane));
      ROLLED for (u32 t = 0; t < batch.trips; t++) {
        if (me.form.mode == ROWS) {
          Quad<f32> xs = floats(now.operand(0), t);
          EACH_LANE if (k < batch.count(t)) total.add(xs.at[k], 0);
        } else {
          total.add(from_bits<f32>(get(now.operand(0), t, lane)), 0);
        }
      }
      slot(now.target(), lane) = pack(total);
    }
  }

  // An index may move the whole row, if that is the same for all of the thread's points.
  DEVICE void load_quickly(Instruction now, const Batch& batch, Lanes lanes, i64 pace) const {
    Packed* target = &slot(now.target());
    if (now.operand(1) != NONE) {
      i64 by = get(now.operand(1), 0, 0);
      ROLLED for (u32 t = 0; by == NOWHERE && t < batch.trips; t++) target[t * THREADS] = {};
      if (by == NOWHERE) return;
      lanes.whole = lanes.stays_whole<f32>({{by, by, by, by}}) && pace % 4 == 0;
      lanes.first += by;
    }
    if (lanes.whole) {
      const Packed* from = reinterpret_cast<const Packed*>(lanes.at<f32>(lanes.first));
      Packed quads[4];
      UNROLL for (int t = 0; t < 4; t++) if (t < batch.trips) quads[t] = from[t * (pace >> 2)];
      UNROLL for (int t = 0; t < 4; t++) if (t < batch.trips) target[t * THREADS] = quads[t];
      return;
    }
    ROLLED for (u32 t = 0; t < batch.trips; t++, lanes.first += pace) {
      lanes.count = batch.count(t);
      target[t * THREADS] = lanes.load<u32>();
    }
  }

  template <class T> DEVICE void move_as(bool loads, const Lanes& lanes, const Quad<i64>& by, Quad<u64>& bits) const {
    Quad<T> quad;
    if (loads) {
      quad = lanes.gather<T>(by);
      EACH_LANE bits.at[k] = quad.at[k];
    } else {
      EACH_LANE quad.at[k] = T(bits.at[k]);
      lanes.scatter(quad, by);
    }
  }

  DEVICE void move(Instruction now, u32 t, const Lanes& lanes) const {
    bool loads = now.action() == LOAD;
    Quad<i64> by = {};
    Quad<u64> bits = {};
    if (now.operand(1) != NONE) EACH_LANE by.at[k] = get(now.operand(1), t, k);
    if (!loads) EACH_LANE bits.at[k] = get(now.operand(0), t, k);
    if (now.variant() == 4) move_as<u32>(loads, lanes, by, bits);
    else if (now.variant() == 8) move_as<u64>(loads, lanes, by, bits);
    else if (now.variant() == 2) move_as<u16>(loads, lanes, by, bits);
    else move_as<u8>(loads, lanes, by, bits);
    if (loads) EACH_LANE set(now.target(), t, k, bits.at[k]);
  }

  DEVICE void on_view(Instruction now, const Batch& batch) const {
    u32 action = now.action();
    if ((action == STORE || action == QUICK_STORE) && (!me.active || (batch.once && me.member != 0))) return;
    Lanes lanes = me.lanes(now.number(), UNKNOWN, batch.at);
    i64 pace = 0;
    if (batch.trips > 1) {
      u64 step = me.form.mode == ROWS && me.form.packed ? 4 * me.term_step : me.term_step;
      pace = step * me.words[me.view_word(now.number()) + 1 + me.form.kept];
    }
    if (action == QUICK_LOAD) return load_quickly(now, batch, lanes, pace);
    ROLLED for (u32 t = 0; t < batch.trips; t++, lanes.first += pace) {
      lanes.count = batch.count(t);
      if (action == QUICK_STORE) lanes.store(floats(now.operand(0), t));
      else if (action != POSITION) move(now, t, lanes);
      else EACH_LANE set(now.target(), t, k, lanes.position(k));
    }
  }

  // Gives the bits of a RESULT.
  DEVICE u64 on_total(Instruction now, u32 k, u64 x, u64 index, u64 term) const {
    u32 action = now.action(), kind = now.variant();
    Packed& own = slot(action == RESULT ? now.operand(2) : now.target(), me.form.mode == ROWS ? 0 : k);
    if (action == TAKE || action == PUT) {
      Packed* partial = me.partial(action == TAKE ? term : me.part, now.number(), reductions) + k;
      if (action == TAKE) own = merge_totals(kind, own, *partial);
      else if (me.active && me.member == 0) *partial = own;
      return 0;
    }
    Packed packed = own;
    with_total(kind, packed, [&](auto& total, auto zero) {
      typedef decltype(zero) T;
      if (action == ADD) total.add(from_bits<T>(x), index);
      else if (action == START) total = total.empty();
      else if constexpr (sizeof(total) == 16) x = total.index;
      else if (same<T, f32> && now.target() & WIDE) x = bits_of(total.template result<f64>());
      else x = bits_of(total.template result<T>());
    });
    own = packed;
    return x;
  }

  DEVICE void by_lanes(Instruction now, const Batch& batch) const {
    u32 action = now.action();
    // Along a row, what is made once is the same in every lane.
    bool rows = me.form.mode == ROWS, single = rows && (batch.once || action == TAKE);
    ROLLED for (u32 lane = 0; lane < 4 * batch.trips; lane += single ? 4 : 1) {
      u32 t = lane / 4, k = lane % 4;
      if (action == ADD && rows && k >= batch.count(t)) continue;
      u64 x = get(now.operand(0), t, k), y = get(now.operand(1), t, k);
      if (action >= RESULT) x = on_total(now, k, x, y, batch.term + t * me.term_step);
      else if (action == APPLY) x = apply(now.variant(), x, y, get(now.operand(2), t, k));
      else if (action == ENCODE) x = encode(now.variant(), x);
      else if (action == DECODE) x = decode(now.variant(), x);
      else x = locate(x, y, get(now.operand(2), t, k), get(now.operand(3), t, k));
      if (action > RESULT) continue;
      if (single) set_all(now.target(), x);
      else set(now.target(), t, k, x);
    }
  }

  DEVICE void execute(Instruction now, const Batch& batch) const {
    u32 action = now.action();
    if (action == QUICK_APPLY) apply_quickly(now, batch.trips);
    else if (action >= APPLY) by_lanes(now, batch);
    else if (action >= QUICK_LOAD) on_view(now, batch);
    else if (action == QUICK_SUM) add_quickly<Sum<f32>>(now, batch);
    else add_quickly<Greatest<f32>>(now, batch);
  }

  template <class Total> DEVICE Packed merge_quickly(Packed own) const {
    return pack(me.merge_team(unpack<Total>(own), [](Total total, Total other) { return total.merge(other), total; }));
  }

  // Its number is the quick action that adds to such a total, if there is one.
  DEVICE void merge(Instruction now) const {
    ROLLED for (int k = 0; k < me.total_count(); k++) {
      Packed& own = slot(now.target(), k);
      if (now.number() == QUICK_SUM) own = merge_quickly<Sum<f32>>(own);
      else if (now.number() == QUICK_MAX) own = merge_quickly<Greatest<f32>>(own);
      else own = me.merge_team(own, [=](Packed total, Packed other) { return merge_totals(now.variant(), total, other); });
    }
  }
};
