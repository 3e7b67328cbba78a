"""Puts a Python function behind Assent's gate. It reads ASSENT_URL, ASSENT_AGENT and ASSENT_TOKEN."""

import atexit
import contextlib
import functools
import inspect
import os
import time
import uuid
from collections.abc import Callable
from typing import Any, ParamSpec

import httpx

P = ParamSpec("P")

SESSION = str(uuid.uuid4())  # one process is one run
PATIENCE = 120  # seconds for which an ask is followed while Assent is away

assent = httpx.Client(
    base_url=f"{os.environ['ASSENT_URL'].rstrip('/')}/v1/agents/{os.environ['ASSENT_AGENT']}",
    headers={"Authorization": f"Bearer {os.environ['ASSENT_TOKEN']}"},
    timeout=60,
)


def ask(tool: str, args: dict[str, Any]) -> dict[str, Any]:
    """Waits for a decision. Sending the same id again picks the ask up, even after Assent restarts."""
    question = {"tool": tool, "args": args, "session": SESSION, "id": str(uuid.uuid4())}
    answer: dict[str, Any] = assent.post("/asks", json=question | {"wait": "0s"}).raise_for_status().json()
    notes, heard = answer.get("notes", []), time.monotonic()
    while answer["decision"] == "pending":
        try:
            answer = assent.post("/asks", json=question | {"wait": "50s"}).raise_for_status().json()
            notes, heard = notes + answer.get("notes", []), time.monotonic()
        except httpx.HTTPError:
            if time.monotonic() - heard > PATIENCE:
                raise
            time.sleep(1)
    return answer | {"notes": notes}


def report(path: str, body: dict[str, Any]) -> None:
    """A report that is lost changes no decision, so it is no error."""
    with contextlib.suppress(httpx.HTTPError):
        assent.post(path, json=body, timeout=5)


def gated(tool: Callable[P, str]) -> Callable[P, str]:
    """Runs the tool only after a yes, with the approved arguments. After a no, the model gets the reason."""

    @functools.wraps(tool)
    def ask_first(*positional: P.args, **named: P.kwargs) -> str:
        call = inspect.signature(tool).bind(*positional, **named)
        call.apply_defaults()
        try:
            answer = ask(tool.__name__, call.arguments)
        except httpx.HTTPError as fault:
            return f"This call did not run, because it got no approval: {fault}"
        if answer["decision"] != "allow":
            return "\n".join([answer["reason"], *answer["notes"]])
        call.arguments = answer["args"]
        try:
            result = tool(*call.args, **call.kwargs)
        except Exception as fault:
            report(f"/calls/{answer['call']}/result", {"ok": False, "text": str(fault)[:16_000]})
            raise
        report(f"/calls/{answer['call']}/result", {"ok": True, "text": result[:16_000]})
        edit = [f"An owner edited the arguments to {answer['args']}."] if answer.get("edited") else []
        return "\n".join([result, *edit, *answer["notes"]])

    return ask_first


atexit.register(report, f"/sessions/{SESSION}/end", {})
