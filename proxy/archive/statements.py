"""SQL that runs for every call, built once. Django takes far longer to build it than to run it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, ParamSpec
from uuid import UUID, uuid4

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import (
    BooleanField,
    CharField,
    Field,
    IntegerField,
    Model,
    QuerySet,
    TextField,
    UUIDField,
)

Given = ParamSpec("Given")
Row = tuple[Any, ...]

_ID: Any = UUIDField()
# The type that each kind of field passes to the database as it is.
_PLAIN = {CharField: str, TextField: str, IntegerField: int, BooleanField: bool}


def prepared(build: Callable[Given, QuerySet[Any, Any]]) -> Callable[Given, list[Row]]:
    """Turns a function that gives a `values_list` query into one that gives its rows.

    UUID arguments may differ freely. The query is built once for each value of the others.
    """

    @lru_cache(maxsize=256)
    def compiled(vendor: str, shape: tuple[Hashable, ...]) -> Callable[[Row], list[Row]]:
        return _compile(build, [uuid4() if each is UUID else each for each in shape])

    def rows(*given: Given.args, **_: Given.kwargs) -> list[Row]:
        shape: Row = tuple(UUID if isinstance(each, UUID) else each for each in given)
        return compiled(connections[DEFAULT_DB_ALIAS].vendor, shape)(given)

    return rows


def _compile(build: Callable[..., Any], samples: list[Any]) -> Callable[[Row], list[Row]]:
    compiler = build(*samples).query.get_compiler(DEFAULT_DB_ALIAS)
    sql, parameters = compiler.as_sql()
    converters = compiler.get_converters([each[0] for each in compiler.select])
    places = {
        _ID.get_db_prep_value(sample, compiler.connection): place
        for place, sample in enumerate(samples)
        if isinstance(sample, UUID)
    }

    def run(given: Row) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        values = [
            _ID.get_db_prep_value(given[places[each]], connection) if each in places else each
            for each in parameters
        ]
        with connection.cursor() as cursor:
            cursor.execute(sql, values)
            found = cursor.fetchall()
        return list(map(tuple, compiler.apply_converters(found, converters)))

    return run


def insert(rows: Sequence[Model], *, replacing: bool = False) -> None:
    """Insert rows of one model that have their keys. `replacing` overwrites any with those keys."""
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = meta.concrete_fields
    sql = _insertion(meta.db_table, fields)
    if replacing:
        columns = (field.column for field in fields if not field.primary_key)
        changes = ", ".join(f'"{column}" = EXCLUDED."{column}"' for column in columns)
        sql += f' ON CONFLICT ("{meta.pk.column}") DO UPDATE SET {changes}'
    with connection.cursor() as cursor:
        cursor.executemany(sql, [_values(row, fields, connection) for row in rows])


def insert_numbered(row: Model) -> None:
    """Insert a row whose key the database chooses, and note that key."""
    connection, meta = connections[DEFAULT_DB_ALIAS], row._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    returns = connection.features.can_return_columns_from_insert
    sql = _insertion(meta.db_table, fields) + (f' RETURNING "{meta.pk.column}"' if returns else "")
    with connection.cursor() as cursor:
        cursor.execute(sql, _values(row, fields, connection))
        row.pk = cursor.fetchone()[0] if returns else cursor.lastrowid


def update(model: type[Model], values: Mapping[str, object], **equal: object) -> int:
    """As `model.objects.filter(**equal).update(**values)`, for plain fields and values."""
    connection, meta = connections[DEFAULT_DB_ALIAS], model._meta
    named = [*values.items(), *equal.items()]
    fields: list[Any] = [meta.get_field(name) for name, _ in named]
    terms = [f'"{field.column}" = %s' for field in fields]
    changes, conditions = ", ".join(terms[: len(values)]), " AND ".join(terms[len(values) :])
    parameters = [
        _saved(field, value, connection) for field, (_, value) in zip(fields, named, strict=True)
    ]
    with connection.cursor() as cursor:
        cursor.execute(f'UPDATE "{meta.db_table}" SET {changes} WHERE {conditions}', parameters)
        return int(cursor.rowcount)


def _insertion(table: str, fields: Sequence[Field[Any, Any]]) -> str:
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f'INSERT INTO "{table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})'


def _values(row: Model, fields: Iterable[Field[Any, Any]], connection: Any) -> list[Any]:
    return [_saved(field, field.pre_save(row, True), connection) for field in fields]


def _saved(field: Field[Any, Any], value: object, connection: Any) -> Any:
    kind: type = type(field)
    if value is None or type(value) is _plain_type(kind):
        return value
    return field.get_db_prep_save(value, connection)


@cache
def _plain_type(kind: type) -> type | None:
    return next((plain for each, plain in _PLAIN.items() if issubclass(kind, each)), None)
