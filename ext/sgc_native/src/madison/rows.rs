//! `SGC::Native::MadisonRows`

use std::sync::Arc;

use bytemuck::Pod;
use madison::{Corpus, Rows, Texts, Tokens, Vocabulary};
use magnus::encoding::EncodingCapable;
use magnus::value::ReprValue;
use magnus::{DataTypeFunctions, Module, Object, RArray, RString, Ruby, TypedData, Value, function, method};
use sgc_cuda::Error;

use super::{background, failure, pause_at, raise, report_memory};
use crate::support::bytes::with_string;
use crate::support::calls;
use crate::support::classes;
use crate::support::error::Result;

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
        // The index, which comes later, is about twice the rows.
        report_memory(ruby, 3 * rows.bytesize());
        Self { corpus: Arc::new(Corpus::new(rows)), vocabulary }
    }

    fn from_cells(ruby: &Ruby, lengths: RString, ids: RString, values: RString) -> Result<Self> {
        let (lengths, ids, values) = (unpack(lengths), unpack(ids), unpack(values));
        let rows = background::run(ruby, None, move |control| Rows::from_cells(&lengths, &ids, &values, control))?;
        Ok(Self::new(ruby, rows, None))
    }

    fn from_texts(ruby: &Ruby, lists: RArray, trigrams: bool) -> Result<RArray> {
        let kind = if trigrams { Tokens::Trigrams } else { Tokens::Words };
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
        Ok(rows.get(row).ok_or_else(|| Error::Index(format!("no row {row} in a matrix of {}", rows.len())))?.collect())
    }
}

/// A String that `Array#pack` made.
pub fn unpack<T: Pod>(string: RString) -> Vec<T> {
    with_string(string, bytemuck::pod_collect_to_vec)
}

fn texts(ruby: &Ruby, list: RArray) -> Result<Texts> {
    let mut texts = Texts::default();
    for row in 0..list.len() {
        pause_at(ruby, row)?;
        push_text(ruby, &mut texts, list.entry(row as isize)?, row)?;
    }
    Ok(texts)
}

/// Bytes that claim no encoding, as `File.readlines` gives under the C locale, are read as UTF-8.
#[allow(unsafe_code)]
fn push_text(ruby: &Ruby, texts: &mut Texts, value: Value, row: usize) -> Result<()> {
    let Some(mut string) = RString::from_value(value) else {
        return Err(Error::Type(format!("row {row} is {}; expected a String", value.class().inspect())).into());
    };
    let invalid = |encoding: &str| {
        let advice = "give it its true encoding with String#force_encoding, or mend it with String#scrub";
        Error::Argument(format!("row {row} is not valid {encoding}; {advice}"))
    };
    let encoding = string.enc_get();
    if encoding != ruby.utf8_encindex() && encoding != ruby.usascii_encindex() && encoding != ruby.ascii8bit_encindex()
    {
        let name = magnus::encoding::RbEncoding::from(encoding).name().to_owned();
        string = string.conv_enc(ruby.utf8_encoding())?;
        if string.enc_get() != ruby.utf8_encindex() && !calls::is_ascii(string)? {
            return Err(invalid(&name).into());
        }
    }
    // SAFETY: the bytes are copied before Ruby runs again.
    let text = std::str::from_utf8(unsafe { string.as_slice() }).map_err(|_| invalid("UTF-8"))?;
    texts.push(text).map_err(|error| raise(ruby, error))
}
