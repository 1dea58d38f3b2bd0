// Runs any program from a list of instructions, with the bits of its compiled form, until that is ready.

#include "instructions.cuh"
#include "machine.cuh"

constexpr int WORDS = 480;

struct Code {
  const u64* overflow;  // the instructions, if the launch's words have no room for them
  Packed* spill;        // the slots, if shared memory has none
  Form form;
  u32 start, length, slots, reductions;
  u64 trips;            // more than one only if there is one reduced axis
};

extern __shared__ Packed shared_slots[];

extern "C" __global__ __launch_bounds__(THREADS, 3) void array_interpret(const Code code, const Launch<WORDS> launch) {
  Packed* slots = (code.spill ? code.spill + u64(blockIdx.x) * code.slots * THREADS : shared_slots) + threadIdx.x;
  auto fetch = [&](u32 at) {
    if (code.overflow) return Instruction{code.overflow[2 * at], code.overflow[2 * at + 1]};
    return Instruction{launch.words[code.start + 2 * at], launch.words[code.start + 2 * at + 1]};
  };
  ROLLED for (u32 block = blockIdx.x; block < launch.plan.across * launch.plan.parts; block += gridDim.x) {
    const Worker me(launch.plan, launch.words, code.form, block);
    const Machine machine = {me, slots, code.reductions};
    if (code.reductions == 0 && !me.active) continue;
    ROLLED for (u32 next = 0; next < code.length;) {
      Instruction head = fetch(next++);
      if (head.action() == MERGE) {
        machine.merge(head);
        continue;
      }
      bool once = head.action() == ONCE;
      u32 start = next;
      next += head.number();
      u64 end = once ? 1 : launch.plan.terms;
      ROLLED for (u64 term = once ? 0 : me.first_term; term < end; term += code.trips * me.term_step) {
        Batch batch = once ? Batch{me.row(), 0, 1, u32(me.row().count), true} : machine.batch(term, code.trips);
        ROLLED for (u32 n = start; n < next; n++) machine.execute(fetch(n), batch);
      }
    }
  }
}

// Brings a piece of a long list of instructions to the device in the stream's order, in a graph too.
struct Piece { u64 words[THREADS]; };

KERNEL array_interpret_upload(const Piece piece, u64* to) { to[threadIdx.x] = piece.words[threadIdx.x]; }
