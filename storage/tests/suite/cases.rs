//! What holds on every file system.

use std::io::ErrorKind;

use skep_storage::{Location, StorageError};

use crate::site::{Site, sorted};

const ODD_NAMES: [&str; 10] =
    ["ts=10%3A00", "a=x%2Fy", "part#1", "what?x=1&y", "a+b", "a b", " edges ", "日本語=значение", "<'\">", "100%"];

fn kind<T: std::fmt::Debug>(outcome: Result<T, StorageError>) -> ErrorKind {
    match outcome.unwrap_err() {
        StorageError::NotFound { .. } => ErrorKind::NotFound,
        StorageError::Io { source, .. } => source.kind(),
        other => panic!("{other}"),
    }
}

pub(crate) async fn files_are_written_once_and_read_back(site: &Site) {
    let (storage, file) = (&site.storage, site.at("t/metadata/v1"));
    assert_eq!(kind(storage.read(&file, 10).await), ErrorKind::NotFound);
    storage.create_file(&file, "first".into()).await.unwrap();
    for content in ["first", "second"] {
        assert_eq!(kind(storage.create_file(&file, content.into()).await), ErrorKind::AlreadyExists);
    }
    assert_eq!(storage.read(&file, 5).await.unwrap(), "first");
    assert_eq!(kind(storage.read(&file, 4).await), ErrorKind::FileTooLarge);
    assert_eq!(site.text("t//metadata/v1").await, "first");
    assert!(storage.read(&site.at("t"), 10).await.is_err() && !storage.has_vanished(&file));
    assert!(site.has("t/metadata/v1").await && site.has("t").await && !site.has("t/meta").await);

    storage.create_file(&site.at("empty"), "".into()).await.unwrap();
    assert_eq!(site.text("empty").await, "");
}

pub(crate) async fn odd_names_are_kept_exactly(site: &Site) {
    let files = sorted(ODD_NAMES.map(|name| format!("{name}/{name}")).into());
    site.put(&ODD_NAMES.map(|name| format!("t/{name}/"))).await;
    site.put(&Vec::from_iter(files.iter().map(|file| format!("t/{file}")))).await;
    site.rename("t", "u v+%3A").await;
    assert_eq!(site.files("u v+%3A").await, files);
    assert!(!site.has("t").await && !site.has("u v+%3A/a=x/y").await);
    for name in ODD_NAMES {
        assert_eq!(site.text(&format!("u v+%3A/{name}/{name}")).await, format!("t/{name}/{name}"));
        assert_eq!(site.files(&format!("u v+%3A/{name}")).await, [name]);
    }
    site.storage.delete_tree(&site.at("u v+%3A"), Vec::new(), None).await.unwrap();
    assert!(!site.has("u v+%3A").await);
}

pub(crate) async fn directories_are_made_and_removed(site: &Site) {
    site.put(&["t/old/file"]).await;
    let mut made = Vec::new();
    site.storage.make_directories(site.all(&["t/old", "t/a/b", "t/a/c", "t/a/b"]), &mut made).await.unwrap();
    let mut keys = Vec::new();
    for directory in &made {
        keys.push(site.storage.identity(directory).await.unwrap());
    }
    assert_eq!(keys, site.keys(&["t/a", "t/a/b", "t/a/c"]).await);
    assert!(site.has("t/a/b").await && site.files("t/a").await.is_empty());
    assert!(site.storage.make_directories(site.all(&["t/old/file/below"]), &mut Vec::new()).await.is_err());

    for left in site.all(&["t/a", "t/old", "t/old/file", "t/missing"]) {
        site.storage.remove_if_empty(&left).await.unwrap();
    }
    assert!(site.has("t/a/b").await && site.has("t/old/file").await && !site.has("t/missing").await);
    for directory in made.iter().rev() {
        site.storage.remove_if_empty(directory).await.unwrap();
    }
    assert!(!site.has("t/a").await);
}

pub(crate) async fn usage_counts_only_data(site: &Site) {
    site.put(&["_t/a", "_t/p/bb", "_t/_SUCCESS", "_t/.staging/c", "_t/p/_tmp/d", "_t/q/", "_t2/e", "empty/"]).await;
    let mut directories = site.all(&["_t", "empty", "missing", "_t/a"]);
    directories.insert(1, Location::parse("unknown://host/t").unwrap());
    let usages = site.storage.usage(&directories).await.unwrap();
    let usages = Vec::from_iter(usages.iter().map(|usage| usage.map(|usage| (usage.files, usage.bytes))));
    assert_eq!(usages, [Some((2, 11)), None, Some((0, 0)), None, None]);
}

pub(crate) async fn listings_stamp_files_and_skip_kept_places(site: &Site) {
    site.put(&["t/.hidden/a", "t/kept/b", "t/empty/", "t2/c"]).await;
    let list = async || site.storage.list_files(&site.at("t"), site.keys(&["t/kept"]).await).await.unwrap();
    let (before, file) = (list().await, site.at("t/.hidden/a"));
    assert_eq!(Vec::from_iter(before.iter().map(|file| &file.location)), [&file]);
    assert_eq!(list().await, before);
    assert!(site.files("missing").await.is_empty());

    site.storage.delete_files(&site.at("t"), vec![file.clone()], Vec::new()).await.unwrap();
    // A file system's clock may tick only every few milliseconds.
    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    site.put(&["t/.hidden/a"]).await;
    assert_ne!(list().await[0].stamp, before[0].stamp, "the same content was written anew");
}

pub(crate) async fn a_tree_is_deleted_around_kept_places(site: &Site) {
    site.put(&["d/t/a", "d/t/x/b", "d/t/x/kept/c", "d/t/x/kept2/d", "d/t/y/empty/", "d/t/z/", "d/t2/e", "d/t.f"]).await;
    let (storage, table) = (&site.storage, site.at("d/t"));
    storage.delete_tree(&table, site.keys(&["d"]).await, None).await.unwrap();
    assert_eq!(site.files("d").await.len(), 6);
    storage.delete_tree(&table, site.keys(&["d/t/x/kept", "d/t/y/empty"]).await, None).await.unwrap();
    assert_eq!(site.files("d").await, ["t.f", "t/x/kept/c", "t2/e"]);
    assert!(site.has("d/t/y/empty").await && !site.has("d/t/z").await);

    for doomed in site.all(&["d/t", "d/t", "d/t.f", "d/t2"]) {
        storage.delete_tree(&doomed, Vec::new(), None).await.unwrap();
    }
    assert!(site.files("d").await.is_empty() && !site.has("d/t").await && site.has("d").await);

    site.put(&["implied/t/a"]).await;
    storage.delete_tree(&site.at("implied/t"), Vec::new(), None).await.unwrap();
    assert!(site.has("implied").await);
}

pub(crate) async fn a_directory_is_emptied(site: &Site) {
    site.put(&["t/a", "t/x/", "t/x/b", "t/kept/c", "u/a", "file"]).await;
    for directory in site.all(&["t", "u", "file", "missing"]) {
        site.storage.empty_directory(&directory, site.keys(&["t/kept"]).await, None).await.unwrap();
    }
    assert_eq!(site.files("t").await, ["kept/c"]);
    assert!(!site.has("t/x").await);
    assert_eq!(site.storage.usage(&site.all(&["u", "file", "missing"])).await.unwrap(), [Some(Default::default()); 3]);
}

pub(crate) async fn listed_files_go_only_when_inside(site: &Site) {
    site.put(&["d/t/a", "d/t/b", "d/t/unlisted/c", "d/t/kept/d", "d/t2/e", "d/f"]).await;
    let mut files = site.all(&["d/t/a", "d/t/unlisted", "d/t/kept/d", "d/t//kept/d", "d/t2/e", "d/t/../f", "d/t/gone"]);
    files.extend([site.alias("d/t/b"), Location::parse("unknown://host/d/t/unlisted/c").unwrap()]);
    site.storage.delete_files(&site.at("d/t"), files, site.keys(&["d/t/kept"]).await).await.unwrap();
    assert_eq!(site.files("d").await, ["f", "t/kept/d", "t/unlisted/c", "t2/e"]);
}

pub(crate) async fn pruning_removes_only_directories_without_files(site: &Site) {
    site.put(&["t/a/b/", "t/c/d/", "t/c/e/", "t/c/e/file", "t/f/kept/", "u/v/"]).await;
    for root in site.all(&["t", "u", "missing"]) {
        site.storage.prune_directories(&root, site.keys(&["t/f/kept"]).await).await.unwrap();
    }
    assert!(site.has("t/c/e/file").await && site.has("t/f/kept").await);
    assert!(!site.has("t/a").await && !site.has("t/c/d").await && !site.has("u").await);
}

pub(crate) async fn the_trash_keeps_each_generation(site: &Site) {
    for paths in [["d/t/first", "d/t/empty/"], ["d/t/second", "d/t/other/"]] {
        site.put(&paths).await;
        site.storage.delete_tree(&site.at("d/t"), Vec::new(), Some(&site.alias("trash"))).await.unwrap();
        assert!(!site.has("d/t").await);
    }
    let bin = format!("{}/d", site.in_trash().await);
    let files = site.files(&bin).await;
    assert_eq!(files.len(), 2);
    assert_eq!(site.text(&format!("{bin}/t/first")).await, "d/t/first");
    assert!(site.has(&format!("{bin}/t/empty")).await);
    assert!(files[1].strip_prefix('t').unwrap().strip_suffix("/second").unwrap().parse::<u64>().is_ok());

    site.put(&["d/u/a", "d/u/kept/b"]).await;
    let keep = site.keys(&["d/u/kept"]).await;
    site.storage.empty_directory(&site.at("d/u"), keep, Some(&site.at("trash"))).await.unwrap();
    assert_eq!(site.files("d/u").await, ["kept/b"]);
    assert_eq!(site.files(&format!("{bin}/u")).await, ["a"]);
}

pub(crate) async fn listed_files_go_to_the_trash(site: &Site) {
    for paths in [&["t/p/a", "t/unlisted", "t/kept/b"][..], &["t/p/a"]] {
        site.put(paths).await;
        let (files, keep) = (site.all(&["t/p/a", "t/kept/b", "t/gone"]), site.keys(&["t/kept"]).await);
        site.storage.trash_files(&site.at("t"), files, keep, &site.at("trash")).await.unwrap();
    }
    assert_eq!(site.files("t").await, ["kept/b", "unlisted"]);
    let saved = site.files(&format!("{}/t", site.in_trash().await)).await;
    assert!(saved.len() == 2 && saved[0] == "p/a" && saved[1].starts_with("p/a"), "{saved:?}");
}

pub(crate) async fn directories_move_whole(site: &Site) {
    site.put(&["t/a", "t/p/.b", "t/empty/", "t2/c", "bare/"]).await;
    site.rename("t", "new/u").await;
    site.rename("bare", "new/bare").await;
    assert_eq!(site.files("new").await, ["u/a", "u/p/.b"]);
    assert!(site.has("new/u/empty").await && site.has("new/bare").await && site.has("t2/c").await);
    assert!(!site.has("t").await && !site.has("bare").await);

    let (storage, from) = (&site.storage, site.at("t2"));
    assert!(storage.move_directory(&from, &site.at("new/u")).await.is_err());
    assert!(storage.copy_files(&from, &site.at("v"), &site.all(&["new/u/a"])).await.is_err());
    assert!(storage.copy_files(&from, &site.at("v"), &site.all(&["t2/gone"])).await.is_err());
    assert_eq!(site.files("t2").await, ["c"]);
}

pub(crate) async fn more_than_a_page_of_files_is_handled(site: &Site) {
    let names = sorted((0..1100).map(|number| format!("p={}/{number}", number % 3)).collect());
    let paths = Vec::from_iter(names.iter().map(|name| format!("t/{name}")));
    site.put(&paths).await;
    assert_eq!(site.files("t").await, names);
    assert_eq!(site.storage.usage(&[site.at("t")]).await.unwrap()[0].unwrap().files, 1100);
    site.storage.delete_files(&site.at("t"), site.all(&paths[..50]), Vec::new()).await.unwrap();
    assert_eq!(site.files("t").await, names[50..]);
    site.storage.delete_tree(&site.at("t"), Vec::new(), None).await.unwrap();
    assert!(!site.has("t").await);
}

pub(crate) async fn all_spellings_name_one_place(site: &Site) {
    site.put(&["t/a", "t/kept/b"]).await;
    let identity = site.storage.identity(&site.at("t")).await.unwrap();
    assert_eq!(site.keys(&["t/", "x/..//t"]).await, [identity.clone(), identity]);
    assert_eq!(site.storage.read(&site.alias("t/a"), 10).await.unwrap(), "t/a");
    // A key that was stored as its client spelled it also keeps its place.
    site.storage.delete_tree(&site.alias("t"), vec![site.at("t/kept").key()], None).await.unwrap();
    assert_eq!(site.files("t").await, ["kept/b"]);
}
