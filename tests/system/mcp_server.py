"""A stdio MCP server. Its one tool, touch, makes a file and says how that went."""

import json
import pathlib
import sys


def touch(path):
    try:
        pathlib.Path(path).touch()
        return "made"
    except OSError as error:
        return error.strerror


def answer(method, given):
    if method == "initialize":
        return {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}},
                "serverInfo": {"name": "probe", "version": "1"}}
    if method == "tools/list":
        return {"tools": [{"name": "touch", "inputSchema": {"type": "object"}}]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": touch(given["arguments"]["path"])}]}
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"],
                          "result": answer(request["method"], request.get("params"))}), flush=True)
