import json

import pytest

from proxy.archive.passages import REMOVED_MARK, passage_finder
from proxy.archive.rewriting import replace
from proxy.archive.secrets import redact, redact_text


@pytest.mark.parametrize(
    ("template", "password"),
    [
        ("DB_PASSWORD={}", "sunshine"),
        ("export PGPASSWORD='{}'", "tr0ub4dor&3"),
        ('SMTP_PASS="{}"', "correct horse battery"),
        ("MYSQL_PWD={} mysql -u app", "hunter22"),
        ("      - POSTGRES_PASSWORD={}", "Winter2026!"),
        ("JWT_SECRET={}", "s3cr3tKey9x"),
        ("SECRET_KEY='{}'", "django-insecure-7k(2$x@9q)w1=z_0c^"),
        ("postgres://app:{}@db.internal:5432/app", "hunter22"),
        ("postgres://app:{}@db/app", "hunter2pass"),
        ("STRIPE_KEY={}", "f3Kq9ZpL2mX8vB1nR7tY5w"),
        ("curl -s -u ada:{} https://api.example", "Xy7kQ2pLm9"),
        ("mysql -h db -u root -p{} app", "m00nbeam"),
        ("redis://:{}@cache:6379/0", "m00nbeam"),
        ("mongodb+srv://ada:{}@cluster0.example.net/", "Su@mmer$9"),
        ("https://{}@git.example.com/a.git", "f3Kq9ZpL2mX8vB1nR7tY"),
        ("jdbc:mysql://db/app?user=app&password={}&ssl=true", "Winter2026"),
        ("https://files.example/a?token={}", "f3Kq9ZpL2mX8vB1nR7tY5w"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", "Winter2026!"),
        ("Driver=x;Uid=sa;Pwd={};", "moonbeam"),
        ("host=db user=app password={} sslmode=require", "moonbeam"),
        ("mysql --password={} app", "moonbeam"),
        ("db:\n  password: {}", "hunter2"),
        ("[client]\npassword = {}", "Winter2026!"),
        ("spring.datasource.password={}", "m00nbeam"),
        ('{{\n  "password": "{}",\n  "ssl": true', "Tr0ub4dor&3"),
        ('{{"host": "db", "password": "{}", "ssl": true', "Tr0ub4dor&3"),
        ('api_key = "{}"', "Zx81kQ0pLm"),
        ("    12\tpassword: {}", "m00nbeam"),
        ("<password>{}</password>", "moonbeam"),
        ("machine git.example.com login ada password {}", "moonbeam"),
    ],
)
def test_a_password_goes_from_where_credentials_stand(template, password):
    for before in ("", "first\n", "first\n+"):
        text = f"{before}{template.format(password)}\nnext"
        for kept in (redact_text(text), json.loads(redact(json.dumps(text).encode()))):
            start, _, rest = kept.partition("[redacted: ")
            assert start + password + rest.partition("]")[2] == text


@pytest.mark.parametrize(
    "code",
    [
        "DB_PASSWORD=\nDB_HOST=localhost",
        "DB_PASSWORD=${DB_PASSWORD} API_TOKEN=$CI_TOKEN SECRET=$(cat x)",
        "DB_PASSWORD=changeme\nAPI_KEY=your-key-here\nPOSTGRES_PASSWORD=postgres",
        "PWD=/home/app OLDPWD=/tmp MAX_TOKENS=100000 BYPASS=always SORT_KEY=created",
        "app.config.update(SECRET_KEY='unguessable', TOKEN=issued)",
        "password = hashed\npassword: str\npassword = form.password1\nsecret: Uint8Array",
        "password = password1\ntoken = next_token2\ntoken = tokens[0]\npassword: string;",
        'login(user="ada", password="Tr0ub4dor&3")',
        'post("/login", json={"user": "ada", "password": "Tr0ub4dor&3"})',
        'password = "Password123!"\ntoken = "abc"\npassword = "hunter2"',
        'f"postgres://{user}:{password}@{host}/db" "amqp://guest:guest@localhost"',
        "https://user:pass@example.com http://localhost:8000/@me",
        '"Server=" + host + ";Password=" + word + ";"',
        "find . -name mysql -print; mysql -u root -p app; curl -u ada:$TOKEN x",
        'PUBLIC_KEY=f3Kq9ZpL2mX8vB1nR7tY5w\nCACHE_KEY = "f3Kq9ZpL2mX8vB1nR7tY5w"',
        "postgres://app:supersecret123@localhost/test",
        "The password: something you know. Reset the password = done",
    ],
)
def test_code_and_placeholders_stay(code):
    assert redact_text(code) == code
    assert redact(body := json.dumps(code).encode()) == body


def test_a_key_in_a_utf16_file_that_was_printed_goes():
    printed = "A=1\r\nKEY=sk-ant-api03-a1B2c3D4e5F6g7H8i9J0\r\nB=2".encode("utf-16-le").decode()
    kept = json.loads(redact(json.dumps(printed).encode()))
    assert kept.replace("\0", "") == "A=1\r\nKEY=[redacted: API key]\r\nB=2"


@pytest.mark.parametrize(
    ("passage", "source"),
    [
        ("bank PIN is 73914", "bank PIN is `73914"),
        ("bank PIN is `73914`", "bank PIN is 73914"),
        ("my bank PIN: 73914", "my **bank** _PIN_: **73**914"),
        ("see my clinic today", "see [my clinic](https://example.com/a) today"),
        ("a_b costs 2*3", r"a\_b costs 2\*3"),
        ("Health\nI am ill\nvery ill", "Health\n\n1. I am ill\n- very *ill"),
        ("bank PIN is 73914", "Bank PIN is **73914"),
        ("it’s my illness", "it's my illness"),
        ("Ada\t73914", "Ada | 73914"),
        ("bank PIN is 73914", "bank PIN\n+is 73914"),
    ],
)
def test_a_passage_is_found_whatever_markdown_it_stands_in(passage, source):
    text = f"So {source}, then."
    assert replace(text, passage_finder(passage)(text)) == f"So {REMOVED_MARK}, then."


def test_a_passage_is_not_found_in_other_words():
    assert passage_finder("the key")("the_key, the 2 key, thekey") == []
    assert passage_finder("1\n" * 40 + "x")("1\n" * 200) == []
