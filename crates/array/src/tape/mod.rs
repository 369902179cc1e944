//! The tape that [`autograd`](crate::autograd) differentiates. It sits above the window, so a
//! backward pass issues ordinary operators, which fuse and can be recorded in their turn.
//!
//! An operator gives its gradient through [`record`], or beside its formula. Views need nothing:
//! an input is an edge to a node, together with the layout through which it was read.

mod arrivals;
mod bounds;
mod hook;
mod kept;
mod lineage;
mod mode;
mod node;
mod operation;
mod parameter;
mod pass;
mod placement;
mod products;
mod provenance;
mod record;
mod source;
mod sum;
mod write;

pub use arrivals::{Arrival, arrival, watch_arrivals};
pub use hook::on_backward;
use kept::Taped;
pub(crate) use lineage::Lineage;
pub use lineage::np_view;
pub(crate) use mode::Scope;
pub use mode::{in_mode, is_recording, is_training, set_recording, set_training, unrecorded};
pub use node::GradReq;
pub(crate) use node::{Node, Variable};
pub use operation::{Operation, OperationDefinition, ParameterLookup, Parameters, find_operation};
pub(crate) use operation::{Results, operations, read_parameter};
pub(crate) use parameter::{Bytes, enum_parameters, struct_parameters};
pub use parameter::{Parameter, ParameterValue};
pub use pass::Pass;
pub(crate) use pass::{Head, differentiate};
pub use placement::{Placement, View};
pub(crate) use products::Product;
pub use provenance::{Trace, is_tracing};
pub(crate) use provenance::{record_op, trace_literal, trace_zeros, traced, traced_copy};
pub(crate) use record::anchor;
pub use record::{Entry, check_detached, enter, link, record, watches};
pub(crate) use source::forget_producer;
pub use source::{Base, Label, Producer, Source, TracedCall, TracedOutput, ValueId};
pub(crate) use write::{Undo, record_assignment, record_update};
