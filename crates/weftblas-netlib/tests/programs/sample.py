"""A pytest plug-in: `-p sample --sample N` keeps N of the collected tests, always the same ones."""

import random

import pytest


def pytest_addoption(parser):
    parser.addoption("--sample", type=int)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if count := config.getoption("sample"):
        items[:] = random.Random(0).sample(sorted(items, key=lambda item: item.nodeid), count)
