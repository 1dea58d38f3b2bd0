//! `SGC::Native::Recorder`, behind `SGC.profile`.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use magnus::{Class, Module, Object, RArray, RString, Ruby, function, method};
use sgc_cuda::Error;
use sgc_cuda::checks::Counts;
use sgc_cuda::profile::Recorder;

use crate::support::classes;
use crate::support::error::Result;

#[magnus::wrap(class = "SGC::Native::Recorder", free_immediately)]
struct RbRecorder(Cell<Option<Recorder>>);

impl RbRecorder {
    /// Gives the count of new programs, and for each launch its name, its source, its context's and its stream's
    /// numbers, its start and length in milliseconds, and the counts of its lines.
    fn finish(ruby: &Ruby, this: &Self) -> Result<(u64, RArray)> {
        let profile = this.0.take().ok_or_else(|| Error::Argument("the profile has ended".into()))?.finish()?;
        // A loop's launches share one String of their source.
        let (sources, mut places) = (ruby.ary_new(), HashMap::new());
        let mut shared = |source: &Arc<str>| -> Result<RString> {
            let place = *places.entry(source.clone()).or_insert(sources.len());
            if place == sources.len() {
                sources.push(ruby.str_new(source))?;
            }
            Ok(sources.entry(place as isize)?)
        };
        let launches = ruby.ary_new();
        for launch in &profile.launches {
            let (source, (context, stream)) =
                (launch.label.source.as_ref().map(&mut shared).transpose()?, launch.track);
            let lines = ruby.ary_new();
            for (place, counts) in &launch.lines {
                let Counts { instructions, sectors, uncoalesced, bank_conflicts, divergent_branches } = *counts;
                let (file, line) = place.as_ref().map(|place| (place.file.as_str(), place.line)).unzip();
                lines.push((file, line, instructions, sectors, uncoalesced, bank_conflicts, divergent_branches))?;
            }
            launches.push((&*launch.label.name, source, (context, stream.0), launch.times, lines))?;
        }
        Ok((profile.new_programs, launches))
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbRecorder>(ruby, "Recorder")?;
    class.undef_default_alloc_func();
    class.define_singleton_method("start", function!(|| RbRecorder(Cell::new(Some(Recorder::start()))), 0))?;
    class.define_method("finish", method!(RbRecorder::finish, 0))?;
    class.define_method("discard", method!(|this: &RbRecorder| drop(this.0.take()), 0))
}
