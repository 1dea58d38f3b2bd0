use super::*;
use crate::DType;
use crate::signature::{ParamKind, Pointee};

const FAT_BINARIES: [&str; 3] = ["vadd.fatbin", "vadd-lz4.fatbin", "vadd-zstd.fatbin"];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../test/fixtures/images/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn layout(contents: &Contents, name: &str) -> Vec<(u32, u32)> {
    contents.lookup(name).unwrap().params.iter().flatten().map(|param| (param.offset, param.size)).collect()
}

#[test]
fn every_format_gives_the_same_layouts_and_the_mangled_types() {
    for name in FAT_BINARIES.into_iter().chain(["vadd.ptx", "vadd.cubin", "vadd-sm90.fatbin", "libvadd.so"]) {
        let (_, contents) = prepare(&fixture(name)).unwrap();
        assert_eq!(layout(&contents, "vadd"), [(0, 8), (8, 8), (16, 8), (24, 4)], "{name}");
        let kinds: Vec<_> = contents.lookup("math :: scale").unwrap().params.iter().flatten().map(|p| p.kind).collect();
        let pointer = ParamKind::Pointer(Pointee::Scalar(DType::Float64));
        assert_eq!(kinds, [ParamKind::Scalar(DType::Float64), pointer, ParamKind::Scalar(DType::UInt32)], "{name}");
        assert!(!contents.has_globals, "{name}");
    }
}

#[test]
fn compressed_ptx_equals_the_plain_text() {
    let texts = FAT_BINARIES.map(|name| ptx(&fixture(name)).unwrap().into_owned());
    assert!(texts[0].contains(".entry vadd_int("));
    assert!(texts.iter().all(|text| *text == texts[0]));
}

#[test]
fn every_truncation_of_a_binary_is_refused() {
    for name in FAT_BINARIES.into_iter().chain(["vadd.cubin", "libvadd.so"]) {
        let whole = fixture(name);
        for length in 0..whole.len() {
            assert_eq!(prepare(&whole[..length]).unwrap_err().status(), Some(200), "{name} cut to {length}");
        }
    }
}

#[test]
fn a_damaged_byte_is_accepted_or_refused_as_an_invalid_image() {
    for name in ["vadd-lz4.fatbin", "vadd-zstd.fatbin", "vadd.cubin"] {
        let mut bytes = fixture(name);
        for at in 0..bytes.len() {
            bytes[at] ^= 0xC1;
            assert!(prepare(&bytes).err().is_none_or(|error| error.status() == Some(200)), "{name} at {at}");
            bytes[at] ^= 0xC1;
        }
    }
}

#[test]
fn fat_binaries_in_a_row_are_split() {
    let bytes = [fixture("vadd-lz4.fatbin"), vec![0; 8], fixture("vadd-zstd.fatbin")].concat();
    assert_eq!(split(&bytes).unwrap().len(), 2);
    assert!(prepare(&bytes).unwrap_err().to_string().contains("holds 2 images"));
}

#[test]
fn only_mangled_symbols_are_demangled() {
    assert_eq!(demangle("f"), "f");
    assert_eq!(demangle("_Zjunk"), "_Zjunk");
    assert_eq!(demangle("_ZN2ns1tIfLi3EEEvPT_1P"), "ns::t<float, 3>");
    assert_eq!(demangle("_ZN29_GLOBAL__N__00000000_4_k_cu_k2anEi"), "an");
}
