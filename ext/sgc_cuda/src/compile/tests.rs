use super::*;
use crate::DType::*;
use crate::image;
use crate::signature::ParamKind::*;
use crate::signature::{Param, Pointee};

const HOPPER: Target = Target::Gpu { major: 9, minor: 0 };

const TYPES: &str = r#"
    #include <cuda_fp16.h>
    #include <stdint.h>
    typedef double real;
    struct Particle { float mass; double x; };
    enum Mode { Fast };
    enum class Small : unsigned char { One };
    extern "C" __global__ void __launch_bounds__(256) k(real a, const float* __restrict__ x, Particle p, Mode mode,
        Small, bool on, float4 v, int& out, __half h, uint64_t n, const __half2* pairs, char** names, void* any) {}
"#;

fn uncached(source: &Source, target: Target) -> Program {
    let installation = Installation::find(target.hardware(), &settings()).unwrap();
    Job { source, target, toolchain: &Toolchain::Nvrtc(installation) }
        .run(None)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn params(program: &Program, name: &str) -> Vec<Param> {
    program.contents.lookup(name).unwrap().params.clone().unwrap()
}

#[test]
fn an_extern_c_kernel_has_its_real_types_on_each_target() {
    let expected = [
        ("double", Some("a"), Scalar(Float64), 0),
        ("const float*", Some("x"), Pointer(Pointee::Scalar(Float32)), 8),
        ("Particle", Some("p"), Struct, 16),
        ("Mode", Some("mode"), Integer, 32),
        ("Small", None, Integer, 36),
        ("bool", Some("on"), Scalar(Bool), 37),
        ("float4", Some("v"), Vector(Float32, 4), 48),
        ("int&", Some("out"), Pointer(Pointee::Scalar(Int32)), 64),
        ("__half", Some("h"), Scalar(Float16), 72),
        ("unsigned long long", Some("n"), Scalar(UInt64), 80),
        ("const __half2*", Some("pairs"), Pointer(Pointee::Vector(Float16, 2)), 88),
        ("char**", Some("names"), Pointer(Pointee::Pointer), 96),
        ("void*", Some("any"), Pointer(Pointee::Any), 104),
    ];
    for target in [Target::Cpu, HOPPER] {
        let program = uncached(&Source::new("types.cu", TYPES), target);
        let params = params(&program, "k");
        let found: Vec<_> = params.iter().map(|p| (&*p.spelling, p.name.as_deref(), p.kind, p.offset)).collect();
        assert_eq!(found, expected);
        assert_eq!((params[2].size, params[2].align), (16, Some(8)));
        assert_eq!((program.contents.names(), program.contents.has_globals), (vec!["k".to_owned()], false));
        assert_eq!(program.log, "");
        assert!(!program.image.windows(5).any(|bytes| bytes == b"__sgc"));
    }
}

#[test]
fn a_known_card_gets_a_cubin_laid_out_as_its_ptx_says() {
    let program = uncached(&Source::new("types.cu", TYPES), HOPPER);
    assert!(program.image.starts_with(b"\x7fELF"));
    let reread = Program { contents: image::prepare(&program.image).unwrap().1, ..program.clone() };
    let layout = |program| params(program, "k").iter().map(|p| (p.offset, p.size)).collect::<Vec<_>>();
    assert_eq!(layout(&reread), layout(&program));
    assert!(!reread.contents.has_globals);
}

#[test]
fn a_card_newer_than_nvrtc_gets_ptx_and_an_older_one_an_error() {
    let source = Source::new("k.cu", "__global__ void k() {}");
    let program = uncached(&source, Target::Gpu { major: 99, minor: 0 });
    assert!(image::ptx(&program.image).unwrap().contains(".entry _Z1kv"));
    assert_eq!(compile(&source, Target::Gpu { major: 3, minor: 0 }).unwrap_err().status(), Some(209));
}

#[test]
fn kernels_are_typed_however_they_are_declared() {
    let text = r#"
        #define KERNEL(name, T) extern "C" __global__ void name(T* x) {}
        KERNEL(from_macro, float)
        #if 0
        extern "C" __global__ void removed(int* x) {}
        #endif
        namespace outer::inner { extern "C" { __global__ void nested(float* x) {} } }
        namespace { __global__ void hidden(float* x) {} }
        template <class T> struct Traits { typedef T* pointer; };
        template <class T, unsigned N> __global__ void dependent(typename Traits<T>::pointer x) {}
        template <class... T> __global__ void pack(T... x) {}
        __global__ void twice(float* x) {}
        __global__ void twice(const int* x, unsigned n) {}
    "#;
    let instantiate = vec!["dependent<float, 1 + 2>".into(), "pack<float*, int>".into()];
    let program = uncached(&Source { instantiate, ..Source::new("k.cu", text) }, Target::Cpu);
    let names =
        ["from_macro", "nested", "outer::inner::nested", "hidden", "dependent<float,3u>", "dependent<float,1+2>"];
    for name in names.into_iter().chain(["pack< float *, int >", "twice(float *)"]) {
        assert_eq!(params(&program, name)[0].kind, Pointer(Pointee::Scalar(Float32)), "{name}");
    }
    assert!(program.contents.names().iter().all(|name| program.contents.find(name).is_some()));
    let ambiguous = program.contents.lookup("twice").unwrap_err().to_string();
    assert!(ambiguous.contains("\"twice(const int*, unsigned int)\""), "{ambiguous}");
    assert!(program.contents.find("twice(const int*, unsigned)").is_some());
}
