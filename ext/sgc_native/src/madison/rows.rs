//! `SGC::Native::MadisonRows`

use std::sync::Arc;

use bytemuck::Pod;
use madison::{Control, Corpus, Rows, Tokens, Vectors, Vocabulary};
use magnus::value::ReprValue;
use magnus::{DataTypeFunctions, Module, Object, RArray, RString, Ruby, TypedData, function, method};
use sgc_cuda::{Error, host};

use super::strings::texts;
use super::{background, failure, pause_at, raise, report_memory};
use crate::support::bytes::with_string;
use crate::support::classes;
use crate::support::error::Result;

/// Fewer bytes than this are read without letting other threads in.
const BRIEF_BYTES: usize = 1 << 18;

#[derive(TypedData)]
#[magnus(class = "SGC::Native::MadisonRows", free_immediately, size)]
pub struct RbRows {
    pub corpus: Arc<Corpus>,
    vocabulary: Option<Arc<Vocabulary>>,
}

impl DataTypeFunctions for RbRows {
    fn size(&self) -> usize {
        self.corpus.rows().bytesize()
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbRows>(ruby, "MadisonRows")?;
    magnus::Class::undef_default_alloc_func(class);
    class.define_singleton_method("from_cells", function!(RbRows::from_cells, 3))?;
    class.define_singleton_method("from_texts", function!(RbRows::from_texts, 2))?;
    class.define_singleton_method("from_dense", function!(RbRows::from_dense, 3))?;
    class.define_method("dimensions", method!(|rows: &RbRows| rows.corpus.rows().dimensions(), 0))?;
    class.define_method("vectorize", method!(RbRows::vectorize, 1))?;
    class.define_method("count", method!(|rows: &RbRows| rows.corpus.rows().len(), 0))?;
    class.define_method("longest", method!(|rows: &RbRows| rows.corpus.rows().longest(), 0))?;
    class.define_method("ids", method!(|rows: &RbRows| rows.corpus.rows().ids().to_vec(), 0))?;
    class.define_method("tokens", method!(RbRows::tokens, 0))?;
    class.define_method("row", method!(RbRows::row, 1))?;
    Ok(())
}

impl RbRows {
    fn new(ruby: &Ruby, rows: Rows, vocabulary: Option<Arc<Vocabulary>>) -> Self {
        Self { vocabulary, ..Self::of(ruby, Arc::new(Corpus::new(rows))) }
    }

    pub fn of(ruby: &Ruby, corpus: Arc<Corpus>) -> Self {
        // The index, which comes later, is about twice the rows.
        report_memory(ruby, 3 * corpus.rows().bytesize());
        Self { corpus, vocabulary: None }
    }

    fn from_dense(ruby: &Ruby, packed: RString, dimensions: usize, double: bool) -> Result<Self> {
        let vectors = vectors(ruby, packed, dimensions, double)?;
        Ok(Self::new(ruby, background::run(ruby, None, move |control| Rows::dense(vectors, control))?, None))
    }

    fn from_cells(ruby: &Ruby, lengths: RString, ids: RString, values: RString) -> Result<Self> {
        let (lengths, ids, values) = (unpack(lengths), unpack(ids), unpack(values));
        let rows = background::run(ruby, None, move |control| Rows::from_cells(&lengths, &ids, &values, control))?;
        Ok(Self::new(ruby, rows, None))
    }

    fn from_texts(ruby: &Ruby, lists: RArray, tokens: String) -> Result<RArray> {
        let kind = tokens_named(&tokens)?;
        let lists =
            (0..lists.len()).map(|list| texts(ruby, lists.entry(list as isize)?)).collect::<Result<Vec<_>>>()?;
        let (vocabulary, rows) = background::run(ruby, None, move |control| Vocabulary::fit(&lists, kind, control))?;
        Ok(ruby.ary_from_iter(rows.into_iter().map(|rows| Self::new(ruby, rows, Some(Arc::clone(&vocabulary))))))
    }

    fn vectorize(ruby: &Ruby, this: &Self, list: RArray) -> Result<Self> {
        let (vocabulary, texts) = (Arc::clone(this.vocabulary(ruby)?), texts(ruby, list)?);
        let shared = Arc::clone(&vocabulary);
        let rows = background::run(ruby, None, move |control| shared.vectorize(&texts, control))?;
        Ok(Self::new(ruby, rows, Some(vocabulary)))
    }

    fn vocabulary(&self, ruby: &Ruby) -> Result<&Arc<Vocabulary>> {
        let message = "this matrix has no tokens to vectorize with; make it with Matrix.from_texts";
        self.vocabulary.as_ref().ok_or_else(|| failure(ruby, message.into()))
    }

    /// Each column's token, frozen so that a Hash need not copy it.
    fn tokens(ruby: &Ruby, this: &Self) -> Result<RArray> {
        let (vocabulary, corpus) = (Arc::clone(this.vocabulary(ruby)?), Arc::clone(&this.corpus));
        let tokens = ruby.ary_new();
        for (column, &id) in corpus.rows().ids().iter().enumerate() {
            pause_at(ruby, column)?;
            let token = ruby.str_new(vocabulary.token(id).unwrap_or_default());
            token.freeze();
            tokens.push(token)?;
        }
        Ok(tokens)
    }

    fn row(&self, row: usize) -> Result<Vec<(u32, f64)>> {
        let rows = self.corpus.rows();
        Ok(rows.get(row).ok_or_else(|| Error::Index(format!("no row {row} in a matrix of {}", rows.len())))?)
    }
}

/// A String that `Array#pack` made.
pub fn unpack<T: Pod>(string: RString) -> Vec<T> {
    with_string(string, bytemuck::pod_collect_to_vec)
}

pub fn tokens_named(name: &str) -> Result<Tokens> {
    let kind = Tokens::ALL.iter().find(|kind| kind.1 == name);
    Ok(kind.ok_or_else(|| Error::Argument(format!("there are no tokens called {name}")))?.0)
}

/// Packed numbers of eight bytes if `double`, and otherwise of four.
pub fn vectors(ruby: &Ruby, packed: RString, dimensions: usize, double: bool) -> Result<Vectors> {
    let convert = if double { Vectors::from_bytes::<f64> } else { Vectors::from_bytes::<f32> };
    let vectors = with_string(packed, |bytes| match bytes.len() {
        ..BRIEF_BYTES => Ok(convert(bytes, dimensions, &Control::default())),
        _ => host::blocking(|| convert(bytes, dimensions, &Control::default())),
    })?;
    vectors.map_err(|error| raise(ruby, error))
}
