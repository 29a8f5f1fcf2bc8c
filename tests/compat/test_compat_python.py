"""The release's Python names and signatures, and a program that was written against them."""

import functools
import inspect
import os
import subprocess
import sys
from inspect import Parameter
from pathlib import Path

import numpy as np
import pytest
from release import RELEASE, Home, listed

import weftblas


def find(name):
    return functools.reduce(getattr, name.split("."), weftblas)


def signature(parameters):
    scope = {"numpy": np}
    exec(f"def function({parameters}): ...", scope)  # noqa: S102
    return inspect.signature(scope["function"])


def broken_parameters(old, new):
    """The parameters through which a call that was valid would fail, or mean something else."""
    olds, news = list(old.parameters.values()), list(new.parameters.values())
    broken, unmatched = [], list(news)
    for position, was in enumerate(olds):
        if was.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD):
            matches = news[position : position + 1]
        elif was.kind == Parameter.KEYWORD_ONLY:
            matches = [now for now in news if now.name == was.name]
        else:
            matches = [now for now in news if now.kind == was.kind]
        unmatched = [now for now in unmatched if now not in matches]
        if not any(serves(was, now) for now in matches):
            broken.append(was.name)
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return broken + [now.name for now in unmatched if now.default is now.empty and now.kind not in variadic]


def serves(was, now):
    by_name = was.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    return (
        now.kind in (was.kind, Parameter.POSITIONAL_OR_KEYWORD)
        and (now.name == was.name or not by_name)
        and (was.default is was.empty or now.default == was.default)
    )


def test_every_name_is_there_and_takes_the_calls_that_it_took():
    broken = {}
    for line in listed("python.txt"):
        name, has_signature, parameters = line.removesuffix(")").partition("(")
        found = find(name)
        if has_signature:
            broken[name] = broken_parameters(signature(parameters), inspect.signature(found))
    assert {name: parameters for name, parameters in broken.items() if parameters} == {}


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        ("a, b=1, *, c=2", []),
        ("a, b=1, c=2, d=3, *, e=4", []),
        ("x, b=1, *, c=2", ["a"]),
        ("a, /, b=1, *, c=2", ["a"]),
        ("a, d=3, b=1, *, c=2", ["b"]),
        ("a, *, b=1, c=2", ["b"]),
        ("a, b=0, *, c=2", ["b"]),
        ("a, b=1", ["c"]),
        ("a, b=1, *, c=2, d", ["d"]),
    ],
)
def test_signatures_may_only_grow(new, broken):
    assert broken_parameters(signature("a, b=1, *, c=2"), signature(new)) == broken


def test_the_program_runs_unchanged(tmp_path):
    package = {"PYTHONPATH": str(Path(weftblas.__file__).parents[1])}
    environment = os.environ | Home(tmp_path).variables | package
    subprocess.run([sys.executable, RELEASE / "program.py"], cwd=tmp_path, env=environment, check=True)
