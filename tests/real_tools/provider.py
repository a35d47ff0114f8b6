"""A scripted model that is rate limited once, then has a tool write a file and run the tests."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.strict import refusal

FILE_NAME = "greeting.py"
LINE = 'print("written through the gateway by a scripted model")'
TESTS = "python3 -B -m unittest"
DONE = "The greeting is written."
PATCH = f"*** Begin Patch\n*** Add File: {FILE_NAME}\n+{LINE}\n*** End Patch"
# aider asks for whole files from a model that it does not know.
AIDER_EDITS = {
    "SEARCH/REPLACE": f"<<<<<<< SEARCH\n=======\n{LINE}\n>>>>>>> REPLACE",
    "*file listing*": LINE,
}


class Provider(ThreadingHTTPServer):
    def __init__(self, project):
        super().__init__(("127.0.0.1", 0), Handler)
        self.project = project
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.credentials = set()
        self.calls = 0
        self.paths = set()
        self.refusals = []
        self.limited = self.edited = self.tested = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def is_limited(self, body, agent_tools):
        """True for the first call of the person's conversation."""
        is_main = any(declared(agent_tools)) or any(
            name in json.dumps(body) for name in AIDER_EDITS
        )
        limited = is_main and not self.limited
        self.limited |= limited
        return limited

    def next_step(self, body, agent_tools):
        """A (tool name, input) pair for the edit and then for the tests, else text."""
        path, content = str(self.project / FILE_NAME), LINE + "\n"
        offered = dict(declared(agent_tools))
        edits = [
            ("exec", "exec", f"await tools.apply_patch({json.dumps(PATCH)});"),
            ("Write", "file_path", {"file_path": path, "content": content}),
            ("Write", "filepath", {"filepath": path, "content": content}),
            ("write", "filePath", {"filePath": path, "content": content}),
            ("write_file", "file_path", {"file_path": path, "content": content}),
            ("apply_patch", "patchText", {"patchText": PATCH}),
            ("apply_patch", "input", {"input": PATCH}),
            ("create", "file_text", {"path": path, "file_text": content}),
            ("apply_patch", "grammar", PATCH),
            ("editor", "new_text", {"path": path, "new_text": content}),
        ]
        if not self.edited:
            for name, field, arguments in edits:
                if f'"{field}"' in offered.get(name, ""):
                    self.edited = True
                    return name, arguments
            for format_name, listing in AIDER_EDITS.items():
                if format_name in json.dumps(body):
                    self.edited = True
                    return f"{DONE}\n\n{FILE_NAME}\n```python\n{listing}\n```\n"
        described = {"command": TESTS, "description": "Run the tests"}
        runs = {
            "exec": f"text(await tools.exec_command({json.dumps({'cmd': TESTS})}));",
            "Bash": {"command": TESTS},
            "bash": described,
            "run_shell_command": described,
            "run_commands": {"commands": [TESTS]},
        }
        if not self.tested and (name := next((name for name in runs if name in offered), None)):
            self.tested = True
            return name, runs[name]
        if "submit_and_exit" in offered:
            return "submit_and_exit", {"summary": DONE, "verified": True}
        return DONE


def declared(tools):
    """Each tool's name and declaration, however the protocol nests them."""
    if isinstance(tools, dict):
        if isinstance(tools.get("name"), str):
            yield tools["name"], json.dumps(tools)
        tools = list(tools.values())
    if isinstance(tools, list):
        for item in tools:
            yield from declared(item)


def call_id(step):
    return f"call_{zlib.crc32(repr(step).encode())}"


def messages(body, step):
    usage = {"input_tokens": 100, "output_tokens": 20}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    if isinstance(step, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": step}
    else:
        block, stop = (
            {"type": "tool_use", "id": call_id(step), "name": step[0], "input": {}},
            "tool_use",
        )
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    if not body.get("stream"):
        return message | {
            "content": [{"type": "text", "text": DONE}],
            "stop_reason": "end_turn",
            "usage": usage,
        }
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(body, step):
    deltas = []
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
        deltas = [
            {"type": "response.content_part.added", "part": content[0] | {"text": ""}},
            {"type": "response.output_text.delta", "delta": step},
        ]
    elif isinstance(step[1], str):
        item = {
            "type": "custom_tool_call",
            "call_id": call_id(step),
            "name": step[0],
            "input": step[1],
        }
    else:
        arguments = json.dumps(step[1])
        item = {
            "type": "function_call",
            "call_id": call_id(step),
            "name": step[0],
            "arguments": arguments,
        }
        deltas = [{"type": "response.function_call_arguments.delta", "delta": arguments}]
    item |= {"id": f"item_{call_id(step)}", "status": "completed"}
    opened = item | {
        key: empty for key, empty in [("content", []), ("arguments", "")] if key in item
    }
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"]}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    finished = response | {"status": "completed", "output": [item], "usage": usage}
    if not body.get("stream"):
        return finished
    place = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
    return [
        {
            "type": "response.created",
            "response": response | {"status": "in_progress", "output": []},
        },
        {"type": "response.output_item.added", "output_index": 0, "item": opened},
        *(delta | place for delta in deltas),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": finished},
    ]


def chat(body, step):
    if isinstance(step, str):
        message, stop = {"role": "assistant", "content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": call_id(step), "type": "function", "function": function}
        message, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    frame = {"id": "chatcmpl-1", "created": 1, "model": body["model"]}
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": stop}
        return frame | usage | {"object": "chat.completion", "choices": [choice]}
    frame["object"] = "chat.completion.chunk"
    wants_usage = body.get("stream_options", {}).get("include_usage")
    return [
        frame | {"choices": [{"index": 0, "delta": message}]},
        frame | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
        *([frame | usage | {"choices": []}] if wants_usage else []),
        "[DONE]",
    ]


def gemini(path, step):
    streamed = "streamGenerateContent" in path
    if not streamed:
        part = {"text": json.dumps({"complexity_reasoning": "Simple.", "complexity_score": 1})}
    elif isinstance(step, str):
        part = {"text": step}
    else:
        part = {"functionCall": {"name": step[0], "args": step[1]}}
    reply = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 100,
            "candidatesTokenCount": 20,
            "totalTokenCount": 120,
        },
        "modelVersion": path.split("/")[-1].split(":")[0],
    }
    return [reply] if streamed else reply


def rate_limit(path, agent):
    message = "Rate limit reached. Please try again in 1s."
    error = {"code": "rate_limit_exceeded", "type": "rate_limit_error", "message": message}
    if agent.startswith("codex"):
        # OpenAI often says so inside the stream, and that is the only kind that Codex waits out.
        response = {"id": "resp_0", "object": "response", "status": "failed", "error": error}
        return 200, [{"type": "response.failed", "response": response}]
    if "/v1beta/" in path:
        error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message}
    return 429, {"type": "error", "error": error}


def event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for name in ("Authorization", "x-api-key", "x-goog-api-key", "api-key"):
            if name in self.headers:
                self.server.credentials.add(self.headers[name].removeprefix("Bearer "))
        self.server.calls += 1
        path = self.path.split("?")[0]
        # Codex declares its tools in an input item.
        items = body["input"] if isinstance(body.get("input"), list) else []
        tools = [body.get("tools"), *(item.get("tools") for item in items)]
        self.server.paths.add(path.split("/")[-1])
        status = 200
        headers = {name.lower(): value for name, value in self.headers.items()}
        if refused := refusal(path, headers, body):
            self.server.refusals.append(refused)
            status, reply = 400, refused
        elif path.endswith("count_tokens"):
            reply = {"input_tokens": 100}
        elif self.server.is_limited(body, tools):
            status, reply = rate_limit(path, self.headers.get("User-Agent", ""))
        elif "/v1beta/" in path:
            reply = gemini(path, self.server.next_step(body, tools))
        else:
            speak = {"messages": messages, "responses": responses, "completions": chat}
            reply = speak[path.split("/")[-1]](body, self.server.next_step(body, tools))
        streamed = isinstance(reply, list)
        data = ("".join(map(event, reply)) if streamed else json.dumps(reply)).encode()
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
