//! Reading the tape as a program. A layer above labels the results of its calls, and can later
//! follow an array back through those labels. They are freed with the rest of the tape.

use std::any::Any;
use std::sync::Arc;

use ndweave_layout::{DType, Layout};

use super::Taped;
use super::node::Edge;
use crate::Array;

/// Whatever the layer above wants to remember of a call.
pub type Label = Arc<dyn Any + Send + Sync>;

/// Where an array's values came from, at one moment.
#[derive(Clone)]
pub struct Source(Kind);

#[derive(Clone)]
enum Kind {
    Recorded(Edge),
    /// The number of its buffer.
    Constant(u64, Box<Layout>),
}

/// What made a [`Source`].
pub enum Maker {
    /// Nothing that is still on the tape: it is a variable or a constant.
    Nothing,
    /// A call with this label.
    Labelled(Label),
    /// A step with this name and these inputs, of which a constant is `None`.
    Step(&'static str, Vec<Option<Source>>),
}

impl Source {
    /// That of the array as it is now.
    #[inline]
    pub fn of(array: &Array) -> Self {
        Self(array.edge().map_or_else(
            || {
                let number = array.buffer().attach::<Taped>().number();
                Kind::Constant(number, Box::new(array.layout().clone()))
            },
            Kind::Recorded,
        ))
    }

    /// Tells the values that this is a view of from all others.
    pub fn identity(&self) -> (u64, usize) {
        match &self.0 {
            Kind::Recorded(edge) => (edge.port.node.number, edge.port.output),
            Kind::Constant(number, _) => (*number, usize::MAX),
        }
    }

    /// The view that was read.
    pub fn layout(&self) -> &Layout {
        match &self.0 {
            Kind::Recorded(edge) => edge.layout(),
            Kind::Constant(_, layout) => layout,
        }
    }

    /// The layout and the dtype of all that was made, unless it is a constant.
    pub fn whole(&self) -> Option<(&Layout, DType)> {
        let Kind::Recorded(edge) = &self.0 else {
            return None;
        };
        Some((&edge.port.frame().layout, edge.port.frame().dtype))
    }

    /// What made it.
    pub fn maker(&self) -> Maker {
        let Kind::Recorded(edge) = &self.0 else {
            return Maker::Nothing;
        };
        let source = |edge: &Option<Edge>| edge.clone().map(|edge| Self(Kind::Recorded(edge)));
        let maker = edge.port.node.with_body(|body| {
            let body = body.as_ref()?;
            let step = || {
                Maker::Step(
                    body.plan.name,
                    body.plan.inputs.iter().map(source).collect(),
                )
            };
            Some(body.label.clone().map_or_else(step, Maker::Labelled))
        });
        maker.unwrap_or(Maker::Nothing)
    }

    /// Labels the step that made it, which must be later than any source in the label.
    pub fn set_label(&self, label: Label) {
        if let Kind::Recorded(edge) = &self.0 {
            // Bound to a name, so that it is dropped after the node's lock is released.
            let _earlier = edge
                .port
                .node
                .with_body(|body| body.as_mut()?.label.replace(label));
        }
    }

    /// Whether the step that made it came after those that made all of `others`.
    pub fn is_after(&self, others: &[Self]) -> bool {
        let is_earlier =
            |other: &Self| other.whole().is_none() || other.identity().0 < self.identity().0;
        self.whole().is_some() && others.iter().all(is_earlier)
    }
}
