//! Parses and loads PTX, and runs each of its first kernels briefly.

#![no_main]

use std::sync::Arc;

use sgc_ptx::{Execution, Launch, Memory, Module, Program, Texture, Type};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(module) = Module::parse(&String::from_utf8_lossy(data)) else { return };
    let mut memory = Memory::with_capacity(64 << 20);
    let Ok(program) = Program::load(&module, &mut memory).map(Arc::new) else {
        return assert_eq!(memory.allocated_bytes(), 0);
    };
    let Ok(address) = memory.allocate(4096, "allocation") else { return };
    let texture = Texture::reference(address, 4096, Type::S16, 2, false);
    for (index, kernel) in program.kernels().iter().enumerate().take(4) {
        let mut params = Vec::new();
        for param in &kernel.params {
            let value = if param.size == 8 { address } else { 20 };
            params.resize(param.offset, 0);
            params.extend(value.to_le_bytes().into_iter().cycle().take(param.size));
        }
        let launch = Launch {
            grid: [2, 1, 1],
            block: [20, 2, 1],
            cluster: (index % 3 == 2).then_some([2, 1, 1]),
            dynamic_shared: 512,
            params,
            check_races: true,
            cooperative: index % 2 == 1,
            textures: Arc::new([(1, texture)].into()),
            counts: index == 1,
            ..Launch::default()
        };
        if let Ok(mut execution) = Execution::new(program.clone(), index, launch)
            && let Err(fault) = execution.run(&mut memory, 100_000)
        {
            assert!(fault.to_string().contains(&kernel.name));
        }
    }
});
