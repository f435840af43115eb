"""Marks that run a test once for each of several stock clients, given as the fixture `stock`."""

import pytest

JAVA = ("java-4.9.5", "java-5.5.0")
ALL = (*JAVA, "go", "cpp", "c")


def using(*clients: str, crocket_only: tuple[str, ...] = ()) -> pytest.MarkDecorator:
    """`crocket_only` names the clients with which Apache's broker fails the test."""
    params = []
    for client in clients:
        marks = [pytest.mark.crocket_only] if client in crocket_only else []
        if client == "c":
            marks.append(pytest.mark.libcrocket)
        params.append(pytest.param(client, marks=marks))
    return pytest.mark.parametrize("stock", params, indirect=True)
