import weakref

from proxy.archive.caches import Cache
from tests.support.services import eventually


class Content:
    pass


def test_content_is_let_go_in_time_with_nobody_asking():
    cache = Cache(100, seconds=0.05)
    for _ in range(2):
        content = Content()
        held = weakref.ref(content)
        cache.put("key", content, 1)
        del content
        eventually(lambda held=held: held() is None)


def test_the_least_recently_used_makes_room():
    cache = Cache(10, seconds=60)
    cache.put("a", "A", 4)
    cache.put("b", "B", 4)
    cache.get("a")
    cache.put("c", "C", 4)
    assert [cache.get(key) for key in "abc"] == ["A", None, "C"]
