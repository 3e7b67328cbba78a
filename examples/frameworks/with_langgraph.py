"""A LangGraph agent whose tool asks first: python with_langgraph.py "Delete old.log"."""

import sys
from pathlib import Path

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from assent_gate import gated


@tool
@gated
def delete_file(path: str) -> str:
    """Delete one file."""
    Path(path).unlink()
    return f"Deleted {path}."


model = ChatOpenAI(model="gpt-5.5").bind_tools([delete_file])


def think(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke(state["messages"])]}


graph = StateGraph(MessagesState)
graph.add_node("think", think)
graph.add_node("tools", ToolNode([delete_file]))
graph.add_edge(START, "think")
graph.add_conditional_edges("think", tools_condition)
graph.add_edge("tools", "think")

opening = MessagesState(messages=[HumanMessage(sys.argv[1])])
print(graph.compile().invoke(opening)["messages"][-1].text)
