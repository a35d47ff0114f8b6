from tests.support.cast import api_with


def test_a_request_of_too_many_values_is_refused_before_it_is_parsed(candidate):
    def submit(body):
        return api_with(candidate.key).post(
            "/api/v1/me/submission/", body, content_type="application/json"
        )

    reply = submit('{"diff": [' + "{}," * 600_000 + "{}]}")
    assert (reply.status_code, "200,000 values" in reply.text) == (413, True)
    hidden = '{"a": "\\"", "diff": [' + "{}," * 300_000 + "{}]}"
    assert submit(hidden.encode("utf-16")).status_code == 413
    assert submit('{"diff": "' + "{}," * 600_000 + '"}').status_code != 413
