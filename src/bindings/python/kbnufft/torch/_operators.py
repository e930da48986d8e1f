"""The registered operators, torch.ops.kbnufft.*, over the layout that `_problem` describes.

Each takes its `Problem` as text. Their derivatives are in `_derivatives`.
"""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

import torch
from torch import Tensor

from .._functions import density_weights
from .._problem import Problem, decode
from ._plans import is_capturing, with_plan

library = torch.library.Library("kbnufft", "DEF")

# The compiler's own CUDA graphs copy their inputs to other tensors, for which no plan is known.
# With this tag it leaves the operators out of them.
_TAGS = tuple(getattr(torch.Tag, tag) for tag in ["cudagraph_unsafe"] if hasattr(torch.Tag, tag))


def _register(schema: str, run: Callable[..., Tensor], describe: Callable[..., Tensor]) -> None:
    def run_detached(*arguments: Any) -> Tensor:
        return run(*(each.detach() if isinstance(each, Tensor) else each for each in arguments))

    name = schema.partition("(")[0]
    library.define(f"{schema} -> Tensor", tags=_TAGS)
    library.impl(name, run_detached, "CompositeExplicitAutograd")
    torch.library.register_fake(f"kbnufft::{name}", describe, lib=library)


def _type1_or_2(source: Tensor, points: Tensor, text: str) -> Tensor:
    problem = decode(text)
    work = methodcaller("type1" if problem.from_points else "type2", source)
    return with_plan(problem, False, (points,), source, source.shape[1], work)


def _type3_of_one_set(problem: Problem, source: Tensor, points: Tensor, targets: Tensor) -> Tensor:
    work = methodcaller("execute" if problem.from_points else "execute_adjoint", source)
    return with_plan(problem, False, (points, targets), source, source.shape[0], work)


def _type3(source: Tensor, points: Tensor, targets: Tensor, text: str) -> Tensor:
    sets = zip(source, points, targets, strict=True)
    results = [_type3_of_one_set(decode(text), *each) for each in sets]
    if not results:
        return _describe_transform(source, points, targets, text)
    return results[0][None] if len(results) == 1 else torch.stack(results)


def _describe_transform(
    source: Tensor, points: Tensor, targets: Tensor | None, text: str
) -> Tensor:
    shapes = (source.shape, points.shape, None if targets is None else targets.shape)
    return source.new_empty(decode(text).result_shape(*shapes))


def _normal(
    image: Tensor, points: Tensor, weights: Tensor | None, maps: Tensor | None, text: str
) -> Tensor:
    work = methodcaller("normal", image)
    return with_plan(decode(text), True, (points, weights, maps), image, image.shape[1], work)


def _solve_normal(
    source: Tensor,
    points: Tensor,
    weights: Tensor | None,
    maps: Tensor | None,
    regularization: Tensor,
    text: str,
) -> Tensor:
    if is_capturing(source):
        raise RuntimeError("a CUDA graph cannot hold the solver, which looks at its residuals")

    def work(plan: Any) -> Tensor:
        plan.set_regularization(regularization.item())
        return plan.solve_normal(source)  # type: ignore[no-any-return]

    return with_plan(decode(text), True, (points, weights, maps), source, source.shape[1], work)


def _describe_density(points: Tensor, text: str) -> Tensor:
    dtype = torch.float64 if decode(text).is_double else torch.float32
    return points.new_empty(points.shape[:2], dtype=dtype)


def _density(points: Tensor, text: str) -> Tensor:
    problem = decode(text)
    options = problem.plan_options()
    options["precision"] = "double" if problem.is_double else "single"
    weights: Tensor = density_weights(points, problem.modes, points_per_item=True, **options)
    return weights


for _name in ("type1", "type2"):
    _register(
        f"{_name}(Tensor source, Tensor points, str problem)",
        _type1_or_2,
        lambda source, points, text: _describe_transform(source, points, None, text),
    )
_register(
    "type3(Tensor source, Tensor points, Tensor targets, str problem)", _type3, _describe_transform
)
_MODEL = "Tensor source, Tensor points, Tensor? weights, Tensor? coil_maps"
_register(f"normal({_MODEL}, str problem)", _normal, lambda x, *_: x.new_empty(x.shape))
_register(
    f"solve_normal({_MODEL}, Tensor regularization, str problem)",
    _solve_normal,
    lambda x, *_: x.new_empty(x.shape),
)
_register("density_weights(Tensor points, str problem)", _density, _describe_density)
