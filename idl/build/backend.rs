//! Writes the `Wire` and `Call` implementations, in place of pilota's codec, client and server.

use std::fmt::Display;

use pilota_build::db::RirDatabase;
use pilota_build::rir::{Enum, Item, Message, Method, Service};
use pilota_build::ty::TyKind;
use pilota_build::{CodegenBackend, Context, DefId, IdentName, MakeBackend};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::layout::{ARGUMENTS_SUFFIX, exception_kind};

pub(crate) struct MakeWireBackend;

impl MakeBackend for MakeWireBackend {
    type Target = WireBackend;

    fn make_backend(self, context: Context) -> WireBackend {
        WireBackend(context)
    }
}

#[derive(Clone)]
pub(crate) struct WireBackend(Context);

impl CodegenBackend for WireBackend {
    const PROTOCOL: &'static str = "thrift";

    fn cx(&self) -> &Context {
        &self.0
    }

    fn codegen_struct_impl(&self, id: DefId, stream: &mut String, message: &Message) {
        stream.push_str(&self.struct_codec(id, message).to_string());
    }

    fn codegen_enum_impl(&self, id: DefId, stream: &mut String, item: &Enum) {
        let codec = if item.repr.is_some() { self.enum_codec(id) } else { self.union_codec(id, item) };
        stream.push_str(&codec.to_string());
    }

    fn codegen_service_impl(&self, id: DefId, stream: &mut String, service: &Service) {
        for method in &service.methods {
            stream.push_str(&self.call(id, method).to_string());
        }
    }
}

impl WireBackend {
    fn name(&self, id: DefId) -> TokenStream {
        tokens(self.0.rust_name(id))
    }

    fn struct_codec(&self, id: DefId, message: &Message) -> TokenStream {
        let name = self.name(id);
        // Errors name things as the IDL does, since that is what a client's author knows.
        let label = if message.is_wrapper { "arguments".to_owned() } else { message.name.to_string() };
        let (mut shapes, mut reads, mut writes) = (Vec::new(), Vec::new(), Vec::new());
        for field in &message.fields {
            let (id, member, required) = (number(field.id), self.name(field.did), !field.is_optional());
            let label = field.name.raw_str().to_string();
            shapes.push(quote!(Field { id: #id, name: #label }));
            if required {
                reads.push(quote!(#id => r.required(kind, &mut value.#member)));
                writes.push(quote!(write::required(out, #id, &self.#member);));
            } else {
                reads.push(quote!(#id => r.optional(kind, &mut value.#member)));
                writes.push(quote!(write::optional(out, #id, &self.#member);));
            }
        }
        let required = message.fields.iter().filter(|field| !field.is_optional()).map(|field| number(field.id));
        let read = if message.fields.is_empty() {
            quote!(r.fields(&SHAPE, &mut |_, _, _| Ok(false)).map(|()| Self {}))
        } else {
            quote! {
                let mut value = Self::default();
                r.fields(&SHAPE, &mut |r, id, kind| match id { #(#reads,)* _ => Ok(false) })?;
                Ok(value)
            }
        };
        quote! {
            impl Wire for #name {
                const TYPE: u8 = kind::STRUCT;
                fn read(r: &mut Reader) -> Result<Self, DecodeError> {
                    const SHAPE: Shape = Shape { name: #label, required: 0 #(| 1 << #required)*, fields: &[#(#shapes),*] };
                    #read
                }
                fn write(&self, out: &mut BytesMut) {
                    #(#writes)*
                    write::stop(out);
                }
            }
        }
    }

    fn enum_codec(&self, id: DefId) -> TokenStream {
        let name = self.name(id);
        quote! {
            impl Wire for #name {
                const TYPE: u8 = kind::I32;
                fn read(r: &mut Reader) -> Result<Self, DecodeError> {
                    i32::read(r).map(Self)
                }
                fn write(&self, out: &mut BytesMut) {
                    self.0.write(out);
                }
            }
        }
    }

    fn union_codec(&self, id: DefId, union: &Enum) -> TokenStream {
        let (name, label) = (self.name(id), union.name.to_string());
        let ids: Vec<_> = union.variants.iter().filter_map(|variant| variant.id.map(number)).collect();
        let variants: Vec<_> = union.variants.iter().map(|variant| self.name(variant.did)).collect();
        let labels = union.variants.iter().map(|variant| variant.name.raw_str().to_string());
        quote! {
            impl Wire for #name {
                const TYPE: u8 = kind::STRUCT;
                fn read(r: &mut Reader) -> Result<Self, DecodeError> {
                    const SHAPE: Shape =
                        Shape { name: #label, required: 0, fields: &[#(Field { id: #ids, name: #labels }),*] };
                    r.union(&SHAPE, |r, id, kind| match id {
                        #(#ids => r.variant(kind, Self::#variants),)*
                        _ => Ok(None),
                    })
                }
                fn write(&self, out: &mut BytesMut) {
                    match self {
                        #(Self::#variants(value) => write::required(out, #ids, value),)*
                    }
                    write::stop(out);
                }
            }
        }
    }

    fn call(&self, service: DefId, method: &Method) -> TokenStream {
        let name = method.name.raw_str().to_string();
        let call = name.as_str().upper_camel_ident();
        let arguments = tokens(format!("{}{call}{ARGUMENTS_SUFFIX}", self.0.rust_name(service)));
        let output = tokens(self.0.codegen_item_ty(method.ret.kind.clone()));
        let (oneway, throws) = (method.oneway, self.throws(method));
        quote! {
            impl Call for #arguments {
                const NAME: &'static str = #name;
                const ONEWAY: bool = #oneway;
                const THROWS: &'static [(i16, Exception)] = &[#(#throws),*];
                type Output = #output;
            }
        }
    }

    fn throws(&self, method: &Method) -> Vec<TokenStream> {
        let Some(path) = &method.exceptions else { return Vec::new() };
        let unexpected = || quote!(compile_error!("pilota no longer lowers `throws` to an enum of exceptions"));
        let Item::Enum(exceptions) = &*self.0.expect_item(path.did) else { return vec![unexpected()] };
        let entries = exceptions.variants.iter().map(|variant| {
            let TyKind::Path(exception) = &variant.fields.first()?.kind else { return None };
            let (id, kind) = (number(variant.id?), tokens(exception_kind(&self.0.rust_name(exception.did))?));
            Some(quote!((#id, Exception::#kind)))
        });
        entries.map(|entry| entry.unwrap_or_else(unexpected)).collect()
    }
}

fn number(id: i32) -> Literal {
    Literal::i32_unsuffixed(id)
}

fn tokens(source: impl Display) -> TokenStream {
    source.to_string().parse().unwrap_or_else(|_| quote!(compile_error!("pilota wrote something that is not Rust")))
}
