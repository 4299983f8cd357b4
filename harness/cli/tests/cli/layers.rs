//! Crates and their modules import one way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// The product's crates by layer. Each may depend only on earlier layers.
const LAYERS: &[&[&str]] = &[
    &["harness/protocol"],
    &["harness/clients"],
    &["harness/core"],
    &[
        "harness/runner",
        "harness/fuzz",
        "harness/load",
        "harness/scenarios",
        "harness/record",
        "harness/eval",
        "suites",
        "reports",
    ],
    &["harness/cli"],
];

type Imports = BTreeMap<String, BTreeSet<String>>;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each file below `folder` with its code, without comments and tests.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.extension() {
        _ if path.file_stem().is_some_and(|stem| stem == "tests") => Vec::new(),
        None => sources(&path),
        Some(ending) if ending != "rs" => Vec::new(),
        Some(_) => {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            vec![(path, lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"))]
        }
    };
    paths.flat_map(read).collect()
}

/// Which top-level modules each one names, also through what the crate's root brings in.
fn imports(source: &Path) -> Imports {
    let names = |text: &str| {
        Vec::from_iter(
            text.split(',').map(|item| item.trim_matches(['{', '}', ' ', '\n']).split("::").next().unwrap().to_owned()),
        )
    };
    let paths = |start: &str| Regex::new(&format!(r"(?:^|[^:\w]){start}(\w+|\{{[^;]*\}})")).unwrap();
    let at_root = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    let brought_in = Regex::new(r"use (\w+)::(?:\w+::)*([^;]+);").unwrap();
    let mut homes = BTreeMap::new();
    for found in brought_in.captures_iter(&at_root) {
        homes.extend(names(&found[2]).into_iter().map(|name| (name, found[1].to_owned())));
    }
    let by_depth: Vec<_> = (1..6).map(|depth| paths(&format!("(?:crate::|{})", "super::".repeat(depth)))).collect();
    let mut imports = Imports::new();
    for (path, code) in sources(source).into_iter().filter(|(path, _)| !path.ends_with("lib.rs")) {
        let steps: Vec<_> = path.strip_prefix(source).unwrap().iter().filter(|step| *step != "mod.rs").collect();
        let module = steps[0].to_str().unwrap().trim_end_matches(".rs");
        let named = by_depth[steps.len() - 1].captures_iter(&code).flat_map(|found| names(&found[1]));
        let modules = named.map(|name| homes.get(&name).cloned().unwrap_or(name)).filter(|other| other != module);
        imports.entry(module.to_owned()).or_default().extend(modules);
    }
    imports
}

/// What is left once all modules that cannot lie on a circle are taken out.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.retain(|module, named| !named.is_empty() && before.values().any(|others| others.contains(module)));
        imports.values_mut().for_each(|named| named.retain(|other| before.contains_key(other)));
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_modules_import_one_another_in_a_circle() {
    let all = LAYERS.concat().into_iter().map(|folder| (folder, circles(imports(&root().join(folder).join("src")))));
    let found: BTreeMap<_, _> = all.filter(|(_, circles)| !circles.is_empty()).collect();
    assert!(found.is_empty(), "{found:?}");
}

#[test]
fn a_circle_is_found_through_a_re_export_and_through_super() {
    let folder = crate::support::Folder::new();
    std::fs::create_dir(folder.path("b")).unwrap();
    folder
        .write("lib.rs", "pub use b::inner::{Other, Thing};")
        .write("a.rs", "use crate::{Thing, c};")
        .write("c.rs", "");
    assert!(circles(imports(&folder.path(""))).is_empty());
    folder.write("b/inner.rs", "use super::super::a::f;");
    assert_eq!(Vec::from_iter(circles(imports(&folder.path(""))).into_keys()), ["a", "b"]);
}

#[test]
fn a_crate_depends_only_on_earlier_layers() {
    let manifest = |folder: &str| std::fs::read_to_string(root().join(folder).join("Cargo.toml")).unwrap();
    for (index, layer) in LAYERS.iter().enumerate() {
        for (folder, later) in
            layer.iter().flat_map(|it| LAYERS[index..].concat().into_iter().map(move |later| (it, later)))
        {
            let dependency = format!("\nmcpgrill-{}", later.rsplit('/').next().unwrap());
            let is_listed = [".", " "].iter().any(|end| manifest(folder).contains(&format!("{dependency}{end}")));
            assert!(!is_listed, "{folder} depends on {later}");
        }
    }
    assert!(!manifest("targets").contains("\nmcpgrill-"), "the reference server shares code");
}

#[test]
fn the_protocol_and_the_clients_do_no_input_or_output() {
    for (path, code) in ["protocol", "clients"].iter().flat_map(|it| sources(&root().join(format!("harness/{it}/src"))))
    {
        let does_io = ["tokio", "std::fs", "std::io", "std::process", "Tcp"].iter().any(|name| code.contains(name));
        assert!(!does_io, "{}", path.display());
    }
}
