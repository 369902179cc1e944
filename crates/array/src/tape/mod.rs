//! The autograd tape: what is recorded of a computation, so that it can be differentiated.
//!
//! An operator puts itself on the tape with [`record`], together with a rule for its gradient. A view
//! needs nothing: an input is an edge to a node, with the layout through which it was read. The backward
//! pass that runs those rules is in [`autograd`](crate::autograd).

mod bounds;
mod context;
mod deferred_drop;
mod hook;
mod node;
mod operation;
mod parameter;
mod placement;
mod provenance;
mod record;
mod saved;
mod source;
mod view_base;
mod write;

pub use crate::array::grad_mode::{
    in_mode, is_recording, is_training, set_recording, set_training, unrecorded,
};
pub use context::BackwardContext;
pub(crate) use context::{Accumulator, Product};
pub use hook::on_backward;
pub use node::GradReq;
pub(crate) use node::{Edge, Node, NodeInfo, NodeOutput, OutputMeta, Variable};
pub use operation::{Operation, OperationDefinition, ParameterLookup, Parameters, find_operation};
pub(crate) use operation::{Results, operations, read_parameter};
pub(crate) use parameter::{Bytes, enum_parameters, struct_parameters};
pub use parameter::{Parameter, ParameterValue};
pub use placement::Placement;
pub use provenance::{Trace, is_tracing};
pub(crate) use provenance::{record_op, traced};
pub use record::{NodeBuilder, check_detached, enter, link, record, watches};
use saved::TapeState;
pub(crate) use saved::{SavedArray, SavedAs};
pub(crate) use source::forget_producer;
pub use source::{Base, Label, Producer, Source, TracedCall, TracedOutput, ValueId};
pub use view_base::{follow_variable, whole_buffer};
pub(crate) use write::{Undo, record_assignment, record_update};
