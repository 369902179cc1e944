//! The list of all elementwise ops, in which a saved graph finds one by name.

use super::ElementwiseOp;

/// An elementwise op's entry in the registry. [`elementwise_ops!`](crate::elementwise_ops) makes one for each.
#[doc(hidden)]
pub struct Registration {
    pub op: &'static ElementwiseOp,
    /// The name of its `static`.
    pub identifier: &'static str,
    pub operands: usize,
}

inventory::collect!(Registration);

impl Registration {
    pub(crate) fn of(op: &'static ElementwiseOp) -> Option<&'static Self> {
        let mut all = inventory::iter::<Self>.into_iter();
        all.find(|it| std::ptr::eq(it.op, op))
    }

    /// Its name in files. Several ops may share a name in errors, as the steps of `norm` do, so the
    /// name of the `static` is added where that differs.
    pub(crate) fn key(&self) -> String {
        let name = self.op.name.to_ascii_lowercase().replace(' ', "_");
        match self.identifier.to_ascii_lowercase() {
            identifier if identifier == name => name,
            identifier => format!("{name}.{identifier}"),
        }
    }
}
