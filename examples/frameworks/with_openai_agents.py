"""An OpenAI Agents SDK agent whose tool asks first: python with_openai_agents.py "Delete old.log"."""

import sys
from pathlib import Path

from agents import Agent, Runner, function_tool

from assent_gate import gated


@function_tool
@gated
def delete_file(path: str) -> str:
    """Delete one file."""
    Path(path).unlink()
    return f"Deleted {path}."


agent = Agent(name="Tidy", model="gpt-5.5", tools=[delete_file])
print(Runner.run_sync(agent, sys.argv[1]).final_output)
