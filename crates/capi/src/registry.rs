//! MXNet's operators by name, and the descriptions from which clients generate their functions.

use std::collections::HashMap;
use std::sync::LazyLock;

use ndweave_mxnet::{Arity, Attribute, AttributeKind, MxnetSignature, Operator, Symbol, operators};

use crate::ffi::*;
use crate::internal::{self, Internal};

/// What a call of an operator runs.
pub enum Implementation {
    Table(&'static Operator),
    Internal(Internal),
    Custom,
    Missing,
}

/// What an `AtomicSymbolCreator` points to.
pub struct OperatorEntry {
    pub name: &'static str,
    pub implementation: Implementation,
    /// `None` for an operator that MXNet lacks, whose definition describes it.
    signature: Option<MxnetSignature>,
    description: std::sync::OnceLock<Description>,
}

/// Strings, and a list of pointers to them, that are never freed.
#[derive(Clone, Copy)]
struct Texts(&'static [*const c_char]);

// SAFETY: the list and what it points to are leaked or static, so they outlive every thread.
unsafe impl Send for Texts {}
// SAFETY: nothing here writes the list or what it points to after it is made, and the header
// tells clients that both are the library's.
unsafe impl Sync for Texts {}

impl Texts {
    fn new(texts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self(
            texts
                .into_iter()
                .map(|text| c_string(text.as_ref()).into_raw().cast_const())
                .collect::<Vec<_>>()
                .leak(),
        )
    }

    fn pointer(self) -> *mut *const c_char {
        self.0.as_ptr().cast_mut()
    }
}

struct Description {
    /// The name, the summary, and the attribute that counts the inputs.
    heading: Texts,
    names: Texts,
    types: Texts,
    blanks: Texts,
}

struct Registry {
    entries: Vec<OperatorEntry>,
    by_name: HashMap<&'static str, usize>,
    names: Texts,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let (mut entries, mut by_name, mut listed) = (Vec::new(), HashMap::new(), Vec::new());
    let entry = |name, implementation, signature| OperatorEntry {
        name,
        implementation,
        signature,
        description: Default::default(),
    };
    for signature in MxnetSignature::all() {
        let names: Vec<_> = signature.names().collect();
        let implementation = match names[0] {
            "Custom" => Implementation::Custom,
            name => (internal::find(name).map(Implementation::Internal))
                .or_else(|| signature.operator().map(Implementation::Table))
                .unwrap_or(Implementation::Missing),
        };
        by_name.extend(names.iter().map(|&name| (name, entries.len())));
        entries.push(entry(names[0], implementation, Some(signature)));
        listed.extend(names);
    }
    // ndweave's own operators can be asked for, but are not listed: a client would make functions
    // of them, which might hide its own.
    for definition in operators() {
        for &name in definition.names {
            by_name.entry(name).or_insert_with(|| {
                entries.push(entry(name, Implementation::Table(definition), None));
                entries.len() - 1
            });
        }
    }
    Registry {
        entries,
        by_name,
        names: Texts::new(listed),
    }
});

/// An attribute's type, in the words that MXNet's generators parse.
fn type_text(attribute: &Attribute) -> String {
    let kind = match attribute.kind {
        AttributeKind::Bool => "boolean".into(),
        AttributeKind::Int => "int".into(),
        AttributeKind::Count => "int (non-negative)".into(),
        AttributeKind::Number => "double".into(),
        AttributeKind::Numbers => "tuple of <float>".into(),
        AttributeKind::Ints | AttributeKind::Shape | AttributeKind::Bounds => "Shape(tuple)".into(),
        AttributeKind::DType | AttributeKind::Device | AttributeKind::Text => "string".into(),
        AttributeKind::Choice(choices) => format!("{{'{}'}}", choices.join("', '")),
    };
    let or_none = if attribute.nullable { " or None" } else { "" };
    match &attribute.default {
        Some(default) => format!("{kind}{or_none}, optional, default={default}"),
        None => format!("{kind}{or_none}, required"),
    }
}

impl OperatorEntry {
    fn handle(&'static self) -> AtomicSymbolCreator {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    fn describe(&self) -> Description {
        let (declared, summary) = match self.implementation {
            Implementation::Table(definition) => (&definition.attributes[..], definition.summary),
            Implementation::Missing if !Symbol::holds_subgraphs(self.name) => {
                (&[][..], "Not implemented in ndweave.")
            }
            _ => (&[][..], ""),
        };
        let (inputs, attributes): (Vec<String>, Vec<_>) =
            match (self.signature, &self.implementation) {
                (
                    Some(MxnetSignature {
                        inputs, attributes, ..
                    }),
                    _,
                ) => (
                    inputs.split_whitespace().map(String::from).collect(),
                    attributes.split_whitespace().collect(),
                ),
                (None, Implementation::Table(definition)) => {
                    let brackets = if definition.arity == Arity::Variadic {
                        "[]"
                    } else {
                        ""
                    };
                    (
                        definition
                            .inputs
                            .iter()
                            .map(|name| format!("{name}{brackets}"))
                            .collect(),
                        declared.iter().map(|it| it.name).collect(),
                    )
                }
                _ => Default::default(),
            };
        let (mut arguments, mut counter) = (Vec::new(), "");
        for input in &inputs {
            arguments.push(match input.split_once('[') {
                Some((name, rest)) => {
                    counter = rest.trim_end_matches(']');
                    (name, "NDArray-or-Symbol[]".into())
                }
                None => (input.as_str(), "NDArray-or-Symbol".into()),
            });
        }
        for name in attributes {
            let attribute = declared.iter().find(|it| it.name == name);
            let other = if name == "num_args" {
                "int, required"
            } else {
                "string, optional, default=''"
            };
            arguments.push((name, attribute.map_or(other.into(), type_text)));
        }
        Description {
            heading: Texts::new([self.name, summary, counter]),
            names: Texts::new(arguments.iter().map(|it| it.0)),
            types: Texts::new(arguments.iter().map(|it| &it.1)),
            blanks: Texts(vec![c"".as_ptr(); arguments.len()].leak()),
        }
    }
}

unsafe fn description(creator: AtomicSymbolCreator) -> Result<&'static Description> {
    let entry = behind::<OperatorEntry>(creator)?;
    Ok(entry.description.get_or_init(|| entry.describe()))
}

/// Every name that MXNet 1.9.1 has for an operator, implemented or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXListAllOpNames(count: *mut u32, out: *mut *mut *const c_char) -> c_int {
    guard("MXListAllOpNames", || {
        put(count, REGISTRY.names.0.len() as u32)?;
        put(out, REGISTRY.names.pointer())
    })
}

/// The operator with this name or alias.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGetOpHandle(
    name: *const c_char,
    out: *mut AtomicSymbolCreator,
) -> c_int {
    guard("NNGetOpHandle", || {
        let name = text(name)?;
        let at = REGISTRY
            .by_name
            .get(name)
            .ok_or_else(|| error!(Value, "there is no operator named {name:?}"))?;
        put(out, REGISTRY.entries[*at].handle())
    })
}

/// Each of MXNet's operators, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolListAtomicSymbolCreators(
    count: *mut u32,
    out: *mut *mut AtomicSymbolCreator,
) -> c_int {
    guard("MXSymbolListAtomicSymbolCreators", || {
        static HANDLES: LazyLock<Texts> = LazyLock::new(|| {
            let listed = REGISTRY
                .entries
                .iter()
                .filter(|entry| entry.signature.is_some());
            Texts(
                listed
                    .map(|entry| entry.handle().cast_const().cast())
                    .collect::<Vec<_>>()
                    .leak(),
            )
        });
        put(count, HANDLES.0.len() as u32)?;
        put(out, HANDLES.pointer().cast())
    })
}

/// An operator's main name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetAtomicSymbolName(
    creator: AtomicSymbolCreator,
    name: *mut *const c_char,
) -> c_int {
    guard("MXSymbolGetAtomicSymbolName", || {
        put(name, description(creator)?.heading.0[0])
    })
}

/// An operator's description and arguments. `return_type` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetAtomicSymbolInfo(
    creator: AtomicSymbolCreator,
    name: *mut *const c_char,
    summary: *mut *const c_char,
    count: *mut u32,
    names: *mut *mut *const c_char,
    types: *mut *mut *const c_char,
    descriptions: *mut *mut *const c_char,
    key_var_num_args: *mut *const c_char,
    return_type: *mut *const c_char,
) -> c_int {
    guard("MXSymbolGetAtomicSymbolInfo", || {
        let it = description(creator)?;
        for (out, &text) in [name, summary, key_var_num_args]
            .into_iter()
            .zip(it.heading.0)
        {
            put(out, text)?;
        }
        if !return_type.is_null() {
            put(return_type, c"".as_ptr())?;
        }
        put(count, it.names.0.len() as u32)?;
        put(names, it.names.pointer())?;
        put(types, it.types.pointer())?;
        put(descriptions, it.blanks.pointer())
    })
}
