//! The autograd tape: what is recorded of a computation, so that it can be differentiated.
//!
//! An operator puts itself on the tape with [`record`], together with a rule for its gradient. A view
//! needs nothing: an input is an edge to a node, with the layout through which it was read. The backward
//! pass that runs those rules is in [`autograd`](crate::autograd).

mod bounds;
mod hook;
mod kept;
mod lineage;
mod node;
mod operation;
mod parameter;
mod pass;
mod placement;
mod provenance;
mod record;
mod source;
mod write;

pub use crate::array::grad_mode::{
    in_mode, is_recording, is_training, set_recording, set_training, unrecorded,
};
pub use hook::on_backward;
use kept::Taped;
pub(crate) use kept::{Kept, Role};
pub use lineage::{follow_variable, whole_buffer};
pub use node::GradReq;
pub(crate) use node::{Edge, Frame, Node, Plan, Port, Variable};
pub use operation::{Operation, OperationDefinition, ParameterLookup, Parameters, find_operation};
pub(crate) use operation::{Results, operations, read_parameter};
pub(crate) use parameter::{Bytes, enum_parameters, struct_parameters};
pub use parameter::{Parameter, ParameterValue};
pub use pass::Pass;
pub(crate) use pass::{Accumulator, Product};
pub use placement::Placement;
pub use provenance::{Trace, is_tracing};
pub(crate) use provenance::{record_op, traced};
pub use record::{Entry, check_detached, enter, link, record, watches};
pub use source::{Base, Label, Producer, Source, TracedCall, TracedOutput, ValueId};
pub(crate) use source::{Values, forget_producer};
pub(crate) use write::{Undo, record_assignment, record_update};
