"""Loops and branches on symbols. Each calls the user's functions once, to make its subgraphs."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .. import _core, attribute
from .._control_flow import Nesting, as_list, check_states, check_while_loop, flatten, nest, pair
from ..base import _AssertionError, _ValueError
from ._creation import var
from .symbol import Symbol, apply, call

_SCOPE = "__subgraph_name__"
_naming = threading.Lock()


def _flatten(what: str, nested: object) -> tuple[list[Symbol], Nesting]:
    """As `flatten`, where a symbol with several outputs counts as a list of them."""
    symbols, nesting = flatten(what, nested, Symbol)
    lists = nest((list(it) if len(it._graph) > 1 else it for it in symbols), nesting)
    return flatten(what, lists, Symbol)


class _Subgraph:
    """The nodes that are made in a scope, as a graph of their own."""

    def __init__(self, name: str) -> None:
        outer = attribute._in_scope(None).get(_SCOPE)
        name = f"{outer}${name}" if outer else name
        with _naming:
            self.name = f"{name}{attribute.AttrScope._subgraph_names[name]}"
            attribute.AttrScope._subgraph_names[name] += 1
        self.parameters: list[Symbol] = []

    @contextmanager
    def scope(self, arguments: Sequence[Symbol] = ()) -> Iterator[Iterator[Symbol]]:
        """Gives a variable to stand for each argument."""
        with attribute.AttrScope(**{_SCOPE: self.name}):
            self.parameters = [
                type(argument)(var(f"{self.name}_input{at}")._graph)
                for at, argument in enumerate(arguments)
            ]
            yield iter(self.parameters)

    def finish(self, outputs: Sequence[Symbol]) -> None:
        """Sets `graph`, and `reads`, which says what each of its variables stands for."""
        own: list[Symbol] = []
        for output in outputs:
            # MXNet needs each output to be a different result of a node within the subgraph.
            is_own = output.attr(_SCOPE) == self.name and output.get_children() is not None
            if not is_own or _position(output, own) is not None:
                output = call("identity", Symbol(output._graph), attr={_SCOPE: self.name})
            own.append(output)
        graph, reads = _core.Graph.group([it._graph for it in own]).cut_subgraph()
        self.graph, self.reads = Symbol(graph), [Symbol(it) for it in reads]

    def places(self, function: str) -> list[int]:
        """The position of each parameter among the variables."""
        places = [_position(parameter, self.reads) for parameter in self.parameters]
        if None in places:
            raise _AssertionError(
                f"{function}: the body never uses input {places.index(None)} of the loop; "
                "leave that out, or return it as a state"
            )
        return [place for place in places if place is not None]

    def sources(self, inputs: list[Symbol]) -> list[int]:
        """The position in `inputs` of what each variable reads. They start with the arguments of
        the parameters, and any that they lack are added."""
        sources = []
        for read in self.reads:
            at = _position(read, self.parameters)
            at = _position(read, inputs, len(self.parameters)) if at is None else at
            if at is None:
                at = len(inputs)
                inputs.append(read)
            sources.append(at)
        return sources


def _position(symbol: Symbol, symbols: Sequence[Symbol], start: int = 0) -> int | None:
    positions = range(start, len(symbols))
    return next((at for at in positions if symbols[at]._graph.is_same(symbol._graph)), None)


def _results(
    operator: str, inputs: Sequence[Symbol], like: Sequence[Symbol], **attributes: Any
) -> Iterator[Symbol]:
    """The outputs of a new node, each of the class of the one that it is `like`."""
    named = [(None, Symbol(symbol._graph)) for symbol in inputs]
    node = apply(operator, operator, named, attributes | {"num_outputs": len(like)})
    return (type(model)(output._graph) for model, output in zip(like, node, strict=True))


def foreach(
    body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach"
) -> tuple[Any, Any]:
    """As `nd.contrib.foreach`. The body must use all its data and states.

    >>> x, zero = mx.sym.var("x"), mx.sym.zeros(1)
    >>> sums, _ = mx.sym.contrib.foreach(lambda x, s: (x + s, x + s), x, zero)
    >>> sums.eval(x=nd.ones((3, 1)))[0].tolist()
    [[1.0], [2.0], [3.0]]
    """
    arrays, data_nesting = _flatten("foreach: `data`", data)
    states, state_nesting = _flatten("foreach: `init_states`", init_states)
    step, inputs = _Subgraph(name), [*arrays, *states]
    with step.scope(inputs) as given:
        returned = body(nest(given, data_nesting), nest(given, state_nesting))
    returned = pair("foreach: `body`", returned)
    results, nesting = _flatten("foreach: a step's results", returned[0])
    new_states, state_nesting = _flatten("foreach: a step's states", returned[1])
    check_states("foreach: `body`", states, new_states)
    step.finish([*results, *new_states])
    places = step.places("foreach")
    others = [at for at in range(len(step.reads)) if at not in places]
    outputs = _results(
        "_foreach",
        [step.graph, *inputs, *(step.reads[at] for at in others)],
        [*results, *new_states],
        num_out_data=len(results),
        in_data_locs=places[: len(arrays)],
        in_state_locs=places[len(arrays) :],
        remain_locs=others,
    )
    return nest(outputs, nesting), nest(outputs, state_nesting)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """As `nd.contrib.while_loop`, but the results are zeros if no step is taken.

    >>> i = mx.sym.var("i")
    >>> rows, _ = mx.sym.contrib.while_loop(lambda i: i < 3, lambda i: (i, i + 1), [i], 4)
    >>> rows.eval(i=nd.ones(1))[0].tolist()
    [[1.0], [2.0], [0.0], [0.0]]
    """
    length = check_while_loop(loop_vars, max_iterations)
    inputs, state_nesting = _flatten("while_loop: `loop_vars`", loop_vars)
    test = _Subgraph(f"{name}_cond")
    with test.scope(inputs) as given:
        truth = cond(*as_list(nest(given, state_nesting)))
    test.finish(_one_symbol("while_loop: the result of `cond`", truth))
    step = _Subgraph(f"{name}_func")
    with step.scope(inputs) as given:
        returned = pair("while_loop: `func`", func(*as_list(nest(given, state_nesting))))
    results, nesting = _flatten("while_loop: a step's results", returned[0])
    new_states, _ = _flatten("while_loop: a step's states", returned[1])
    check_states("while_loop: `func`", inputs, new_states)
    step.finish([*results, *new_states])
    sources = {"cond_input_locs": test.sources(inputs), "func_input_locs": step.sources(inputs)}
    outputs = _results(
        "_while_loop",
        [test.graph, step.graph, *inputs],
        [*results, *new_states],
        max_iterations=length,
        num_out_data=len(results),
        func_var_locs=step.places("while_loop"),
        **sources,
    )
    return nest(outputs, nesting), nest(outputs, state_nesting)


def _one_symbol(what: str, given: object) -> list[Symbol]:
    if not isinstance(given, Symbol) or len(given._graph) != 1:
        raise _ValueError(f"{what} must be a Symbol with one output, not {given!r}")
    return [given]


def cond(
    pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond"
) -> Any:
    """As `nd.contrib.cond`. The branches must give the same shapes and dtypes, and only one runs.

    >>> x = mx.sym.var("x")
    >>> mx.sym.contrib.cond(x.sum() > 0, lambda: x, lambda: -x).eval(x=-nd.ones(2))[0].tolist()
    [1.0, 1.0]
    """
    test, then, otherwise = (_Subgraph(f"{name}_{part}") for part in ("pred", "then", "else"))
    test.finish(_one_symbol("cond: `pred`", pred))
    with then.scope():
        results, nesting = _flatten("cond: the results of `then_func`", then_func())
    with otherwise.scope():
        others, _ = _flatten("cond: the results of `else_func`", else_func())
    if not results or len(results) != len(others):
        raise _ValueError(f"cond: the branches give {len(results)} and {len(others)} results")
    then.finish(results)
    otherwise.finish(others)
    inputs: list[Symbol] = []
    graphs = {"cond": test, "then": then, "else": otherwise}
    sources = {f"{part}_input_locs": graph.sources(inputs) for part, graph in graphs.items()}
    held = [graph.graph for graph in graphs.values()]
    return nest(_results("_cond", [*held, *inputs], results, **sources), nesting)
