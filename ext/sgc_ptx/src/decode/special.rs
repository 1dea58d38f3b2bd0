//! Special registers, such as `%tid.x`.

use super::{Decoded, Decoder, Problem};
use crate::MULTIPROCESSORS;
use crate::address::{RESERVED_SLOT, slot_address};
use crate::code::{Op, Reg, Special};

impl Decoder<'_, '_> {
    /// A register that holds the value, or `None` if there is no such special register.
    pub fn special(&mut self, name: &str, part: Option<&str>) -> Decoded<Option<Reg>> {
        let axis = part.filter(|part| part.len() == 1).and_then(|part| "xyzw".find(part));
        let derived = |decoder: &mut Self, which, derive: fn(u64) -> u64| {
            let from = [decoder.fetch_special(which); 4];
            decoder.intermediate(from, Box::new(move |[value, ..]| derive(value)))
        };
        Ok(Some(match (name, axis) {
            ("%tid" | "%ntid" | "%ctaid" | "%nctaid", Some(3)) => Reg::ZERO,
            ("%tid", Some(axis)) => self.fetch_special(Special::Thread(axis)),
            ("%ntid", Some(axis)) => self.fetch_special(Special::BlockSize(axis)),
            ("%ctaid", Some(axis)) => self.fetch_special(Special::Block(axis)),
            ("%nctaid", Some(axis)) => self.fetch_special(Special::GridSize(axis)),
            ("%clusterid" | "%nclusterid" | "%cluster_ctaid" | "%cluster_nctaid", Some(3)) => Reg::ZERO,
            ("%cluster_nctaid", Some(axis)) => self.fetch_special(Special::ClusterSize(axis)),
            ("%clusterid" | "%nclusterid" | "%cluster_ctaid", Some(axis)) => {
                let blocks = if name == "%nclusterid" { Special::GridSize(axis) } else { Special::Block(axis) };
                let [blocks, size] = [blocks, Special::ClusterSize(axis)].map(|which| self.fetch_special(which));
                let is_within = name == "%cluster_ctaid";
                let run = move |[blocks, size, ..]: [u64; 4]| if is_within { blocks % size } else { blocks / size };
                self.intermediate([blocks, size, size, size], Box::new(run))
            }
            ("%cluster_ctarank", _) => self.fetch_special(Special::ClusterRank),
            ("%cluster_nctarank", _) => self.fetch_special(Special::ClusterBlocks),
            ("%is_explicit_cluster", _) => self.fetch_special(Special::HasClusters),
            ("%laneid", _) => self.fetch_special(Special::Lane),
            ("%warpid", _) => self.fetch_special(Special::Warp),
            ("%smid", _) => self.fetch_special(Special::Multiprocessor),
            ("%nwarpid", _) => self.linker.constant(64),
            ("%nsmid", _) => self.linker.constant(MULTIPROCESSORS.into()),
            ("%gridid", _) => self.linker.constant(1),
            ("%lanemask_eq", _) => derived(self, Special::Lane, |lane| 1 << lane),
            ("%lanemask_lt", _) => derived(self, Special::Lane, |lane| (1 << lane) - 1),
            ("%lanemask_le", _) => derived(self, Special::Lane, |lane| (2 << lane) - 1),
            ("%lanemask_gt", _) => derived(self, Special::Lane, |lane| !((2 << lane) - 1)),
            ("%lanemask_ge", _) => derived(self, Special::Lane, |lane| !((1 << lane) - 1)),
            ("%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo", _) => self.fetch_special(Special::Clock),
            ("%clock_hi" | "%globaltimer_hi", _) => derived(self, Special::Clock, |clock| clock >> 32),
            ("%dynamic_smem_size", _) => self.fetch_special(Special::DynamicShared),
            ("%total_smem_size" | "%aggr_smem_size", _) => self.fetch_special(Special::TotalShared),
            // Where the driver tells cooperative groups of the grid's barrier.
            ("%envreg1", _) => derived(self, Special::Workspace, |address| address >> 32),
            ("%envreg2", _) => self.fetch_special(Special::Workspace),
            // The first performance counter counts the launch's thread-instructions.
            ("%pm0" | "%pm0_64", _) => self.fetch_special(Special::Instructions),
            ("%reserved_smem_offset_begin" | "%reserved_smem_offset_0" | "%reserved_smem_offset_1", _) => {
                self.routine().shared.push(0);
                self.linker.constant(slot_address(RESERVED_SLOT))
            }
            _ if name.starts_with("%envreg") || name.starts_with("%pm") => Reg::ZERO,
            _ if ["%reserved_smem", "%current_graph"].iter().any(|word| name.contains(word)) => {
                return Err(Problem::Unsupported(Some(name.to_owned())));
            }
            _ => return Ok(None),
        }))
    }

    pub fn fetch_special(&mut self, which: Special) -> Reg {
        let to = self.temporary();
        self.emit(Op::Special { to, which });
        to
    }
}
