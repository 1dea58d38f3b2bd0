//! The instructions of clusters: their barrier, and addresses in other blocks' shared memory.

use super::instruction::rows;
use super::{Decoded, Decoder};
use crate::address;
use crate::code::{Op, Special};
use crate::types::Type::*;

impl Decoder<'_, '_> {
    pub fn cluster_barrier(&mut self) -> Decoded {
        self.take_any("relaxed acquire release");
        self.take("aligned");
        self.take("cluster");
        let op = if self.need_any("arrive wait")? == "arrive" { Op::ClusterArrive } else { Op::ClusterWait };
        self.emit(op);
        self.arity(0)
    }

    /// `mapa` and `getctarank`.
    pub fn cluster_address(&mut self) -> Decoded {
        self.space();
        self.routine().maps_shared = true;
        let (ty, own) = (self.ty("u32 u64")?, self.fetch_special(Special::ClusterRank));
        let op = if self.opcode == "mapa" {
            let (to, [at, rank, ..]) = self.shape(ty, &[ty, U32])?;
            let run = rows(|at, rank, own| address::in_block(at, Some(rank as u32).filter(|&rank| rank != own as u32)));
            Op::Rows { run, to, from: [at, rank, own] }
        } else {
            let (to, [at, ..]) = self.shape(U32, &[ty])?;
            let run = rows(|at, own, _| address::block_of(at).map_or(own, |rank| rank as u64));
            Op::Rows { run, to, from: [at, own, own] }
        };
        self.emit(op);
        Ok(())
    }
}
