import asyncio

from django.urls import reverse

from hermes.queueing import SNAPSHOTS_AT_ONCE, queue_snapshots


def test_snapshots_take_turns_and_hold_up_nothing_else():
    async def main():
        running, may_end, never = [], asyncio.Event(), asyncio.Event()

        async def django(scope, receive, send):
            await receive()
            running.append(scope["name"])
            await may_end.wait()
            raise RuntimeError("A failure frees its turn too.")

        async def whole_body():
            return {"type": "http.request"}

        def post(name, path, receive=whole_body):
            scope = {"name": name, "method": "POST", "path": path}
            return asyncio.create_task(app(scope, receive, None))

        app, path = queue_snapshots(django), reverse("api-me-snapshots")
        stalled = [post("stalled", path, never.wait) for _ in range(10)]
        calls = [*(post("snapshot", path) for _ in range(10)), post("other", "/api/v1/me/submit/")]
        await asyncio.sleep(0)
        assert running == ["snapshot"] * SNAPSHOTS_AT_ONCE + ["other"]

        may_end.set()
        await asyncio.gather(*calls, return_exceptions=True)
        assert running.count("snapshot") == 10
        assert not any(call.done() for call in stalled)

    asyncio.run(main())
