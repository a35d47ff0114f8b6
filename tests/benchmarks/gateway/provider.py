"""A cheap chat provider for load tests: `python provider.py PORT`.

The model's name sets the reply. "paced-200-10" is 200 words, 10 ms apart when streamed.
"""

import asyncio
import json
import re
import sys

import httptools
import uvloop

MODEL = re.compile(rb'"model": ?"(paced-(\d+)-(\d+))"')
STREAMED = re.compile(rb'"stream": ?true')
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
)
PLAIN_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"


def framed(data):
    event = b"data: %s\n\n" % data
    return b"%x\r\n%s\r\n" % (len(event), event)


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.parser, self.pieces = transport, httptools.HttpRequestParser(self), []

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, piece):
        self.pieces.append(piece)

    def on_message_complete(self):
        body, self.pieces = b"".join(self.pieces), []
        model, words, pause_ms = MODEL.search(body).groups()
        self.head = {"id": "chatcmpl-sample", "created": 1, "model": model.decode()}
        self.words, prompt = int(words), len(body) // 4
        self.usage = {
            "prompt_tokens": prompt,
            "completion_tokens": self.words,
            "total_tokens": prompt + self.words,
        }
        if STREAMED.search(body):
            self.streaming = asyncio.create_task(self.stream(int(pause_ms) / 1000))
        else:
            self.answer()

    def answer(self):
        message = {"role": "assistant", "content": "".join(f"t{n} " for n in range(self.words))}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        reply = self.head | {"object": "chat.completion", "choices": choices, "usage": self.usage}
        body = json.dumps(reply).encode()
        self.transport.write(PLAIN_HEAD % len(body) + body)

    def chunk(self, delta=None, finish_reason=None, **fields):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        choices = [] if delta is None else [choice]
        chunk = self.head | {"object": "chat.completion.chunk", "choices": choices} | fields
        return json.dumps(chunk).encode()

    async def stream(self, pause):
        write, word = self.transport.write, self.chunk({"content": "t%d "})
        write(STREAM_HEAD + framed(self.chunk({"role": "assistant", "content": ""})))
        for number in range(self.words):
            await asyncio.sleep(pause)
            if self.transport.is_closing():
                return
            write(framed(word % number))
        ending = (self.chunk({}, "stop"), self.chunk(usage=self.usage), b"[DONE]")
        write(b"".join(map(framed, ending)) + b"0\r\n\r\n")


async def serve(port):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
