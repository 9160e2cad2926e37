//! Dependencies run one way, between crates and between each crate's top-level modules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use proc_macro2::{TokenStream, TokenTree};
use serde_json::Value;

/// What each crate or module uses.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn there_is_no_cycle_of_imports_between_crates_or_between_their_modules() {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let (mut crates, name) = (Imports::new(), |item: &Value| item["name"].as_str().unwrap().to_owned());
    for package in metadata["packages"].as_array().unwrap() {
        crates.insert(name(package), package["dependencies"].as_array().unwrap().iter().map(name).collect());
        let root = Path::new(package["targets"][0]["src_path"].as_str().unwrap());
        assert_eq!(in_cycles(modules(root)), Imports::new(), "in {root:?}");
    }
    assert!(crates.contains_key("taskfront"));
    assert_eq!(in_cycles(crates), Imports::new());
}

#[test]
fn the_core_knows_no_device_and_no_device_knows_another() {
    let imports = modules(Path::new("host/src/lib.rs"));
    assert!(imports["core"].is_empty(), "{imports:?}");
    assert!(imports["cpu"].iter().eq(["core"]) && imports["gpu"].iter().eq(["core"]), "{imports:?}");
    for file in files(Path::new("host/src/core")) {
        assert!(!names(tokens(&file)).contains(&"wgpu".into()), "{file:?}");
    }
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_through_super() {
    let folder = tempfile::tempdir().unwrap();
    let sources = [
        ("lib.rs", "mod a; mod b; mod c; mod d; pub use b::{Thing, Other};"),
        ("a.rs", "use crate::{Thing, d::Leaf};"),
        ("b.rs", "fn f() { super::c::g() }"),
        ("c.rs", "use crate::a; mod tests { use super::d; }"),
        ("d.rs", ""),
    ];
    sources.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    assert!(in_cycles(modules(&folder.path().join("lib.rs"))).keys().eq(["a", "b", "c"]));
}

/// What is left once everything that uses nothing, or that nothing uses, has been taken away.
fn in_cycles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.values_mut().for_each(|used| used.retain(|name| before.contains_key(name)));
        imports.retain(|name, used| !used.is_empty() && before.values().any(|used| used.contains(name)));
        if imports == before {
            return imports;
        }
    }
}

/// The top-level modules beside `root`. A name that the root re-exports counts as its module.
fn modules(root: &Path) -> Imports {
    let folder = root.parent().unwrap();
    let mut paths = Imports::new();
    for file in files(folder).into_iter().filter(|file| file != root) {
        let inner = file.strip_prefix(folder).unwrap();
        let depth = inner.iter().count() - usize::from(inner.ends_with("mod.rs"));
        let module = Path::new(inner.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        from_the_root(tokens(&file), depth, paths.entry(module.into()).or_default());
    }
    let mut homes: BTreeMap<_, _> = paths.keys().map(|module| (module.clone(), module.clone())).collect();
    for item in tokens(root).split(|token| token.to_string() == ";") {
        let mut home = None;
        for name in names(item.iter().skip_while(|token| token.to_string() != "use").cloned()) {
            match paths.contains_key(&name) {
                true if item.iter().any(|token| token.to_string() == name) => home = home.or(Some(name)),
                _ => _ = home.clone().map(|home| homes.entry(name).or_insert(home)),
            }
        }
    }
    let used = |module: &String, names: &BTreeSet<String>| {
        names.iter().filter_map(|name| homes.get(name)).filter(|&home| home != module).cloned().collect()
    };
    paths.iter().map(|(module, names)| (module.clone(), used(module, names))).collect()
}

/// Finds the first name of each path that starts at the crate's root, in code that is `depth` modules below it.
fn from_the_root(tokens: Vec<TokenTree>, depth: usize, found: &mut BTreeSet<String>) {
    let words: Vec<_> = tokens.iter().map(|token| names([token.clone()]).into_iter().next()).collect();
    let is = |at: usize, word: &str| matches!(tokens.get(at), Some(TokenTree::Ident(name)) if name == word);
    for (at, token) in tokens.iter().enumerate() {
        let supers = (at..).step_by(3).take_while(|&at| is(at, "super")).count();
        let next = if is(at, "crate") { at + 3 } else { at + 3 * depth };
        match (token, tokens.get(next)) {
            (TokenTree::Group(inner), _) => {
                let depth = depth + usize::from(at >= 2 && is(at - 2, "mod"));
                from_the_root(inner.stream().into_iter().collect(), depth, found);
            }
            _ if !is(at, "crate") && supers < depth => {}
            (_, Some(TokenTree::Group(list))) => {
                let list: Vec<_> = list.stream().into_iter().collect();
                let paths = list.split(|token| token.to_string() == ",");
                found.extend(paths.filter_map(|path| Some(path.first()?.to_string())));
            }
            _ => found.extend(words.get(next).cloned().flatten()),
        }
    }
}

fn names(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Ident(name) => vec![name.to_string()],
        TokenTree::Group(group) => names(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

fn tokens(file: &Path) -> Vec<TokenTree> {
    std::fs::read_to_string(file).unwrap().parse::<TokenStream>().unwrap().into_iter().collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}
