//! What a run of a compiler gives.

#[derive(Default)]
pub struct Output {
    pub succeeded: bool,
    pub log: String,
    /// Ends in a NUL.
    pub ptx: Vec<u8>,
    pub cubin: Vec<u8>,
    /// Each of the request's names, then its symbol.
    pub lowered: Vec<(String, String)>,
}

impl Output {
    /// A successful output as the cache stores it.
    pub fn fields(&self) -> Vec<&[u8]> {
        let lowered = self.lowered.iter().flat_map(|(name, symbol)| [name.as_bytes(), symbol.as_bytes()]);
        [self.log.as_bytes(), &self.ptx, &self.cubin].into_iter().chain(lowered).collect()
    }

    pub fn from_fields(fields: Vec<Vec<u8>>) -> Option<Self> {
        let mut fields = fields.into_iter();
        let (log, ptx, cubin) = (String::from_utf8(fields.next()?).ok()?, fields.next()?, fields.next()?);
        let mut lowered = Vec::new();
        while let Some(name) = fields.next() {
            lowered.push((String::from_utf8(name).ok()?, String::from_utf8(fields.next()?).ok()?));
        }
        Some(Self { succeeded: true, log, ptx, cubin, lowered })
    }
}
