//! One compile by nvcc. Only its pass for the device runs, so host code is checked but never built.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::log::NAME_FILE;
use super::nvcc::{self, Nvcc};
use super::options;
use super::output::Output;
use super::probe::MARK;
use super::source::Source;
use super::target::Architecture;
use crate::settings::Settings;
use crate::{Error, Result, status};

/// nvcc cannot be asked for a symbol. So each name's address goes into a variable that is called so, and the PTX shows it.
const HOLDER: &str = "__sgc_name_";

/// A symbolic link, and the folder that it stands for.
type Link = (PathBuf, PathBuf);

/// The variables of the environment that change what nvcc makes.
pub fn influences(settings: &Settings) -> Vec<&(OsString, OsString)> {
    const NAMES: [&str; 5] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"];
    settings.environment.iter().filter(|(name, _)| NAMES.iter().any(|known| name == known)).collect()
}

fn unwritable(cause: io::Error) -> Error {
    Error::cuda(status::OPERATING_SYSTEM, format!("nvcc needs a scratch folder, and TMPDIR can name another: {cause}"))
}

/// Compiles the source with `appended` after it, and lowers the `names`.
pub fn compile(
    (nvcc, settings): (&Nvcc, &Settings),
    source: &Source,
    architecture: Architecture,
    (appended, names): (&str, &[String]),
) -> Result<Output> {
    let temporary = settings.environment.iter().find(|(name, value)| name == "TMPDIR" && !value.is_empty());
    let folder =
        tempfile::Builder::new().prefix("sgc-nvcc-").tempdir_in(temporary.map_or("/tmp".as_ref(), |it| &*it.1));
    let folder = folder.map_err(unwritable)?;
    let [unit, ptx, cubin] = ["unit.cu", "unit.ptx", "unit.cubin"].map(|name| folder.path().join(name));
    fs::write(&unit, text(source, appended, names)).map_err(unwritable)?;
    let (mut arguments, links) = search_arguments(nvcc, source, folder.path()).map_err(unwritable)?;
    let unlinked = |text: String| {
        let named = |text: String, (link, real): &Link| {
            text.replace(&format!("{}/", link.display()), &real.join("").to_string_lossy())
        };
        links.iter().fold(text, named).replace(&*unit.to_string_lossy(), &source.name)
    };

    if !options::gives(source, &options::ARCHITECTURE) && !options::gives(source, &["-gencode", "--generate-code"]) {
        arguments.push(format!("-arch={architecture}").into());
    }
    arguments
        .extend((architecture.is_of_cpu() && !options::gives(source, &options::LINES)).then(|| "-lineinfo".into()));
    arguments.extend(source.options.iter().map(OsString::from));
    arguments.extend(["-ptx".into(), "-o".into(), ptx.clone().into(), unit.clone().into()]);
    let (succeeded, log) = nvcc::run(&nvcc.path, settings, &arguments)?;
    let mut output = Output { succeeded, log: unlinked(log), ..Output::default() };
    let Some(code) = fs::read(&ptx).ok().filter(|_| succeeded) else { return Ok(output) };

    let code = unlinked(String::from_utf8_lossy(&code).into_owned());
    output.lowered = lowered(&code, names);
    // The tables of a debug build refer to every variable.
    let is_ours = |line: &&str| line.contains(".global ") && (line.contains(HOLDER) || line.contains(MARK));
    let kept: String = code.split_inclusive('\n').filter(|line| code.contains(", debug") || !is_ours(line)).collect();
    output.ptx = [kept.as_bytes(), b"\0"].concat();

    let target = kept.lines().find_map(|line| line.strip_prefix(".target ")?.split(',').next()).unwrap_or_default();
    if target.trim_end_matches(['a', 'f']) == architecture.to_string() {
        fs::write(&ptx, &kept).map_err(unwritable)?;
        let mut arguments: Vec<_> = options::without_architecture(source).map(OsString::from).collect();
        arguments.extend([
            format!("-arch={target}").into(),
            "-cubin".into(),
            "-o".into(),
            cubin.clone().into(),
            ptx.into(),
        ]);
        let (succeeded, log) = nvcc::run(&nvcc.path, settings, &arguments)?;
        (output.succeeded, output.cubin) = (succeeded, fs::read(&cubin).unwrap_or_default());
        output.log += &log;
    }
    Ok(output)
}

fn text(source: &Source, appended: &str, names: &[String]) -> Vec<u8> {
    let start = format!("#line 1 \"{}\"\n", source.name.replace('\\', "\\\\"));
    // The hash keeps apart the variables of sources that are linked.
    let (mut end, hash) = (format!("{appended}\n\n#line 1 \"{NAME_FILE}\"\n"), blake3::hash(&source.text).to_hex());
    for (index, name) in names.iter().enumerate() {
        end += &format!("__device__ auto {HOLDER}{index}_{hash:.8} = &{};\n", name.trim_start_matches(['&', ' ']));
    }
    [start.as_bytes(), source.code(), end.as_bytes()].concat()
}

fn lowered(ptx: &str, names: &[String]) -> Vec<(String, String)> {
    let held = |line: &str| {
        let (holder, value) = line.split_once(HOLDER)?.1.split_once(" = ")?;
        let name = names.get(holder.split('_').next()?.parse::<usize>().ok()?)?;
        Some((name.clone(), value.trim_start_matches("generic(").trim_end_matches([')', ';']).to_owned()))
    };
    ptx.lines().filter_map(held).collect()
}

/// The arguments for the macros and the folders of headers, and the links to those.
///
/// nvcc splits its arguments at commas and hands them to a shell. So macros go in a file, and folders behind links.
fn search_arguments(nvcc: &Nvcc, source: &Source, scratch: &Path) -> io::Result<(Vec<OsString>, Vec<Link>)> {
    let define =
        |(name, value): &(String, Option<String>)| format!("#define {name} {}\n", value.as_deref().unwrap_or("1"));
    fs::write(scratch.join("defines.h"), source.defines.iter().map(define).collect::<String>())?;
    let mut arguments = vec![format!("-Xcompiler=-imacros,{}/defines.h", scratch.display()).into()];
    let beside = Path::new(&source.name).parent().unwrap_or(Path::new(""));
    let given = source.include_paths.iter().map(|path| ("-I", path.as_path()));
    // A toolkit's own copies of these come first.
    let searched = given.chain(nvcc.header_directories.iter().map(|path| ("-Xcompiler=-idirafter,", path.as_path())));
    let mut links = Vec::new();
    for (flag, folder) in [("-Xcompiler=-iquote,", beside)].into_iter().chain(searched) {
        let link = scratch.join(format!("include{}", links.len()));
        std::os::unix::fs::symlink(std::path::absolute(Path::new(".").join(folder))?, &link)?;
        arguments.push(format!("{flag}{}", link.display()).into());
        links.push((link, folder.to_owned()));
    }
    Ok((arguments, links))
}
