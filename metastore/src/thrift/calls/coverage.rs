//! Keeps the list of methods in `docs/compatibility.md` true to the dispatch table.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const START: &str = "<!-- The rest of this page is generated: run the tests with SKEP_UPDATE_DOCS=1 -->\n";

/// The methods of each IDL file, by the file's name.
fn declared(folder: &Path) -> BTreeMap<String, Vec<String>> {
    let method = regex::Regex::new(r"(?m)^  (?:oneway )?[a-zA-Z][\w.<>, ]* (\w+)\(").unwrap();
    let of_file = |file: fs::DirEntry| {
        let text = fs::read_to_string(file.path()).unwrap();
        let names = method.captures_iter(&text).map(|found| found[1].to_owned()).collect::<Vec<_>>();
        (file.path().file_stem().unwrap().to_str().unwrap().replace('_', " "), names)
    };
    fs::read_dir(folder).unwrap().flatten().map(of_file).filter(|(_, names)| !names.is_empty()).collect()
}

#[test]
fn the_manual_lists_every_method_as_served_or_not() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (routes, declared) = (super::routes(), declared(&root.join("idl/thrift")));
    let served = declared.values().flatten().filter(|name| routes.0.contains_key(name.as_str())).count();
    assert_eq!(served, routes.0.len(), "a served method was not found in the IDL");

    let own = declared["skep"].len();
    let (total, served) = (declared.values().flatten().count() - own, served - own);
    let mut listing = format!("\nOf the {total} methods of Hive 2.3, 3.1, 4.0 and 4.2, {served} are served. ");
    listing.push_str("Those of the subject \"skep\" are Skep's own, for [the gateway](gateway.md).\n\n");
    listing.push_str("| Subject | Served | Not served |\n|---|---|---|\n");
    for (subject, names) in &declared {
        let cell = |wanted| {
            let names = names.iter().filter(|name| routes.0.contains_key(name.as_str()) == wanted);
            names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
        };
        listing.push_str(&format!("| {subject} | {} | {} |\n", cell(true), cell(false)));
    }

    let page = root.join("docs/compatibility.md");
    let text = fs::read_to_string(&page).unwrap();
    let (prose, written) = text.split_once(START).unwrap();
    if std::env::var_os("SKEP_UPDATE_DOCS").is_some() {
        fs::write(&page, format!("{prose}{START}{listing}")).unwrap();
    } else {
        assert_eq!(written, listing);
    }
}
