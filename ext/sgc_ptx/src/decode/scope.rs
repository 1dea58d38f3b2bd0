//! The names that a function can see.

use foldhash::HashMap;

use crate::types::{Space, Type};

/// What a name stands for. A `stride` is the size of one element, for `array[i]`.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    /// Register `index` of a declaration. It gets a row when it is first used.
    Register {
        declaration: usize,
        index: u32,
        ty: Type,
        vector: usize,
    },
    /// `address` is in the variable's own space, which is constant or global.
    Global {
        space: Space,
        address: u64,
        global: u64,
        stride: usize,
    },
    /// `variable` is `None` for dynamic shared memory.
    Shared {
        variable: Option<usize>,
        address: u64,
        stride: usize,
    },
    Local {
        variable: usize,
        stride: usize,
    },
    KernelParam {
        offset: usize,
        stride: usize,
    },
    Function {
        routine: usize,
        callable: bool,
    },
    Texture(u64),
    /// Declared here, but defined in some other module.
    Undefined,
}

#[derive(Default)]
struct Scope {
    id: usize,
    names: HashMap<String, Symbol>,
    /// Declarations such as `%r<9>`, by prefix, with their count.
    ranges: HashMap<String, (u32, Symbol)>,
    /// The bytes of the frame that were in use when it opened.
    frame_bytes: usize,
}

/// The open scopes, and the labels of all that there have been.
#[derive(Default)]
pub struct Scopes<'a> {
    open: Vec<Scope>,
    parents: Vec<Option<usize>>,
    labels: HashMap<(usize, &'a str), usize>,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self, frame_bytes: usize) {
        self.parents.push(self.open.last().map(|scope| scope.id));
        self.open.push(Scope { id: self.parents.len() - 1, frame_bytes, ..Scope::default() });
    }

    /// Gives the bytes of the frame that stay in use.
    pub fn close(&mut self) -> usize {
        self.open.pop().map_or(0, |scope| scope.frame_bytes)
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn current(&self) -> usize {
        self.open.last().map_or(0, |scope| scope.id)
    }

    /// False if the name is taken in this scope.
    pub fn declare(&mut self, name: &str, range: Option<u32>, symbol: Symbol) -> bool {
        self.open.last_mut().is_some_and(|scope| match range {
            Some(count) => scope.ranges.insert(name.to_owned(), (count, symbol)).is_none(),
            None => scope.names.insert(name.to_owned(), symbol).is_none(),
        })
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[prefix.len()..].parse::<u32>().ok();
        self.open.iter().rev().find_map(|scope| {
            scope.names.get(name).copied().or_else(|| match *scope.ranges.get(prefix)? {
                (count, Symbol::Register { declaration, ty, vector, .. }) if number? < count => {
                    Some(Symbol::Register { declaration, index: number?, ty, vector })
                }
                _ => None,
            })
        })
    }

    /// False if the label is taken in this scope.
    pub fn label(&mut self, name: &'a str, step: usize) -> bool {
        self.labels.insert((self.current(), name), step).is_none()
    }

    pub fn find_label(&self, scope: usize, name: &'a str) -> Option<usize> {
        std::iter::successors(Some(scope), |&scope| self.parents[scope])
            .find_map(|scope| self.labels.get(&(scope, name)).copied())
    }
}
