//! Sorts pilota's output into the crate's modules, and drops what the crate does not use.
//!
//! Anything unexpected fails the build, so that a change in pilota cannot pass unnoticed.

use std::collections::{BTreeMap, BTreeSet};

use pilota_build::IdentName;
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprLit, Fields, File, Ident, ImplItem, Item, Lit, Path, Type, parse_quote};

use crate::Result;

/// pilota declares a method's arguments as the struct `{Service}{Method}ArgsRecv`.
pub(crate) const ARGUMENTS_SUFFIX: &str = "ArgsRecv";
/// The other types that it declares for every method.
const UNUSED_SUFFIXES: [&str; 3] = ["ArgsSend", "ResultRecv", "ResultSend"];

pub(crate) struct Modules {
    pub(crate) hive: Vec<Item>,
    pub(crate) calls: Vec<Item>,
    pub(crate) exception: Vec<Item>,
}

/// `Meta` for `MetaException`.
pub(crate) fn exception_kind(type_name: &str) -> Option<&str> {
    type_name.strip_suffix("Exception")
}

pub(crate) fn arrange(file: File) -> Result<Modules> {
    // Keyed by name, because pilota's order follows its hash maps.
    let mut types = BTreeMap::new();
    group_by_type(file.items, &mut types)?;
    let calls = take_calls(&mut types)?;
    let hive_names: BTreeSet<String> = types.keys().cloned().collect();

    let kinds = hive_names.iter().filter_map(|name| exception_kind(name)).map(|kind| format_ident!("{kind}"));
    let exception = parse_quote! {
        /// The kinds of exception that methods declare. Each is `{1: string message}` on the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Exception { #(#kinds),* }
    };
    let mut modules = Modules { hive: Vec::new(), calls: Vec::new(), exception: vec![exception] };

    for mut item in types.into_values().flatten() {
        Tidy.visit_item_mut(&mut item);
        modules.hive.push(item);
    }
    for (name, call) in calls {
        let mut relocate = Relocate { hive_names: &hive_names, from: call.pilota_name, to: format_ident!("{name}") };
        for mut item in call.items {
            Tidy.visit_item_mut(&mut item);
            relocate.visit_item_mut(&mut item);
            modules.calls.push(item);
        }
    }
    Ok(modules)
}

/// Files each declaration and `impl` under the type that it concerns.
fn group_by_type(items: Vec<Item>, types: &mut BTreeMap<String, Vec<Item>>) -> Result<()> {
    for item in items {
        let name = match item {
            Item::Mod(module) => {
                group_by_type(module.content.map(|(_, items)| items).unwrap_or_default(), types)?;
                continue;
            }
            // A service's trait, which our backend leaves empty.
            Item::Trait(ref service) if service.items.is_empty() => continue,
            Item::Struct(ref declaration) => declaration.ident.to_string(),
            Item::Enum(ref declaration) => declaration.ident.to_string(),
            Item::Impl(ref block) => implemented_type(block).ok_or_else(|| unexpected(&item))?,
            _ => return Err(unexpected(&item).into()),
        };
        types.entry(name).or_default().push(item);
    }
    Ok(())
}

fn unexpected(item: &Item) -> String {
    format!("pilota wrote an unexpected item: {}", item.to_token_stream())
}

/// `T` for `impl T`, `impl Trait for T` and `impl From<T> for i32`.
fn implemented_type(block: &syn::ItemImpl) -> Option<String> {
    let Type::Path(implementor) = &*block.self_ty else { return None };
    if !implementor.path.is_ident("i32") {
        return implementor.path.get_ident().map(Ident::to_string);
    }
    let syn::PathArguments::AngleBracketed(source) = &block.trait_.as_ref()?.1.segments.last()?.arguments else {
        return None;
    };
    Some(source.args.to_token_stream().to_string())
}

struct CallItems {
    pilota_name: String,
    items: Vec<Item>,
}

/// Removes every type that pilota derived from a method, and returns the arguments by their public name.
fn take_calls(types: &mut BTreeMap<String, Vec<Item>>) -> Result<BTreeMap<String, CallItems>> {
    let stems: Vec<_> = types.keys().filter_map(|name| name.strip_suffix(ARGUMENTS_SUFFIX)).map(String::from).collect();
    let mut calls = BTreeMap::new();
    for stem in stems {
        // Only a method that throws has this one.
        types.remove(&format!("{stem}Exception"));
        let mut take = |suffix| types.remove_entry(&format!("{stem}{suffix}")).ok_or(format!("no {stem}{suffix}"));
        for suffix in UNUSED_SUFFIXES {
            take(suffix)?;
        }
        let (pilota_name, mut items) = take(ARGUMENTS_SUFFIX)?;
        let method = items.iter().find_map(method_name).ok_or(format!("{pilota_name} belongs to no method"))?;
        // `impl Call` comes with the service, which may be before or after the struct.
        items.sort_by_key(|item| method_name(item).is_some());
        if calls.insert(method.as_str().upper_camel_ident().to_string(), CallItems { pilota_name, items }).is_some() {
            return Err(format!("two methods are named like {method}").into());
        }
    }
    if calls.is_empty() {
        return Err(format!("pilota wrote no *{ARGUMENTS_SUFFIX} structs").into());
    }
    Ok(calls)
}

/// The `NAME` of an `impl Call`.
fn method_name(item: &Item) -> Option<String> {
    let Item::Impl(block) = item else { return None };
    let ImplItem::Const(constant) = block.items.first()? else { return None };
    let Expr::Lit(ExprLit { lit: Lit::Str(name), .. }) = &constant.expr else { return None };
    (constant.ident == "NAME").then(|| name.value())
}

/// Makes maps and sets ordered, so that equal values have equal bytes, and gives all structs the same derives.
struct Tidy;

impl Tidy {
    /// pilota adds orderings and hashes wherever it can. They cost build time and come and go with a field's type.
    fn trim_derives(attributes: &mut Vec<Attribute>) {
        let unwanted: [Attribute; 2] = [parse_quote!(#[derive(PartialOrd)]), parse_quote!(#[derive(Hash, Eq, Ord)])];
        let unwanted = unwanted.map(|attribute| attribute.to_token_stream().to_string());
        attributes.retain(|attribute| !unwanted.contains(&attribute.to_token_stream().to_string()));
    }
}

impl VisitMut for Tidy {
    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            // Thrift's enums are tuple structs, and are useful as keys.
            Item::Struct(declaration) if matches!(declaration.fields, Fields::Named(_)) => {
                Self::trim_derives(&mut declaration.attrs);
            }
            Item::Enum(declaration) => Self::trim_derives(&mut declaration.attrs),
            _ => {}
        }
        visit_mut::visit_item_mut(self, item);
    }

    // A hash map that this misses has no `Wire`, which fails the build.
    fn visit_path_mut(&mut self, path: &mut Path) {
        if let Some(last) = path.segments.last() {
            let arguments = &last.arguments;
            if last.ident == "AHashMap" {
                *path = parse_quote!(::std::collections::BTreeMap #arguments);
            } else if last.ident == "AHashSet" {
                *path = parse_quote!(::std::collections::BTreeSet #arguments);
            }
        }
        visit_mut::visit_path_mut(self, path);
    }
}

/// Moves a method's arguments to `calls`, where a name may also be that of a type in `hive`.
struct Relocate<'a> {
    hive_names: &'a BTreeSet<String>,
    from: String,
    to: Ident,
}

impl VisitMut for Relocate<'_> {
    fn visit_path_mut(&mut self, path: &mut Path) {
        let first = path.segments.first().map(|segment| segment.ident.to_string());
        if path.leading_colon.is_none() && first.is_some_and(|name| self.hive_names.contains(&name)) {
            *path = parse_quote!(crate::hive::#path);
        }
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        if *ident == self.from {
            *ident = self.to.clone();
        }
    }
}
