//! What a graph needs to know of the operator in a node.

use ndweave_array::{Array, Storage};
use ndweave_layout::{PartialShape, Result};
use smallvec::SmallVec;

use crate::Meta;

/// The results of an operator.
pub type Outputs = SmallVec<[Array; 1]>;

/// What a variable says of the array that it will be bound to.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// Its shape and dtype, as far as they are declared.
    pub meta: Meta,
    /// Its storage type.
    pub storage: Storage,
    /// Whether any other shape or dtype is an error. Otherwise `meta` is a default, so that a model
    /// which was exported for one batch size takes any.
    pub is_exact: bool,
}

/// What inference may assume of an input whose dtype is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputDTypes {
    /// Nothing: the operator's own rules say all that there is to say.
    Independent,
    /// The inputs whose dtype the result follows share it.
    FollowedByResult,
    /// The inputs are a list of any length, whose members share one dtype.
    Uniform,
}

/// An operator with all its parameters, or a variable: what one node of a graph does.
///
/// It has a rule for shapes, a computation and declared effects. It needs no gradient, because its
/// computation is recorded on the tape like any eager call.
pub trait Operator: Clone + Send + Sync + 'static {
    /// Its name in errors.
    fn name(&self) -> &str;

    /// Whether the node is an input of the graph. Such a node is never inferred or run.
    fn is_variable(&self) -> bool;

    /// What a variable says of its array.
    fn declaration(&self) -> Result<Declaration> {
        Ok(Declaration::default())
    }

    /// The shape rule: all that follows for the results from what is known of the inputs. It refuses
    /// inputs that cannot be right, and may say what an input must be with [`Meta::demand`].
    fn infer(&self, inputs: &[Meta]) -> Result<Vec<Meta>>;

    /// See [`InputDTypes`].
    fn input_dtypes(&self) -> InputDTypes {
        InputDTypes::FollowedByResult
    }

    /// The inverse rule: adds what follows for the inputs from the results.
    fn infer_inputs(&self, _inputs: &mut [Meta], _outputs: &[Meta]) -> Result<()> {
        Ok(())
    }

    /// Whether its parameters leave the shape of its result to the rest of the graph.
    fn has_open_shape(&self) -> bool {
        false
    }

    /// Computes the results. If it [has an open shape](Self::has_open_shape), `shape` is what the
    /// graph has inferred for the first of them.
    fn run(&self, inputs: &[&Array], shape: Option<&PartialShape>) -> Result<Outputs>;

    /// Whether running it again gives the same results and changes nothing: it draws no random
    /// numbers, and writes to no input.
    fn is_repeatable(&self, is_training: bool) -> bool;

    /// Whether it keeps a state in this input, such as a running mean, which gets no gradient.
    fn is_state(&self, _input: usize) -> bool {
        false
    }

    /// Whether it is a loss whose second input, the label, is read only by its gradient.
    fn is_loss(&self) -> bool {
        false
    }

    /// A new instance for one executor or one call, if it may keep something between its forward
    /// and its backward pass.
    fn instantiate(&self) -> Result<Option<Self>> {
        Ok(None)
    }

    /// If it is not [repeatable](Self::is_repeatable), an operator that has no effects and gives
    /// results of the same storage types.
    fn stand_in(&self) -> Option<Self> {
        None
    }

    /// Whether a result may be sparse although no input is.
    fn makes_sparse(&self) -> bool {
        false
    }

    /// Whether this input gets a row-sparse gradient, given the storage types of all the inputs.
    fn has_sparse_gradient(&self, _input: usize, _storages: &[Storage]) -> bool {
        false
    }
}
