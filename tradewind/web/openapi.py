"""The OpenAPI schema, made from the declarations that parse the requests."""

from __future__ import annotations

import inspect
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from tradewind.streams.schema import EVENT_SCHEMA
from tradewind.web.route import ROUTES, Access, Document, Route

Schema = dict[str, Any]

_JSON_TYPES = {pl.Float64: ["number"], pl.Boolean: ["boolean"]}
_SECURITY: dict[Access, list[Schema]] = {Access.OPEN: [], Access.PUBLISHABLE: [{"publishable": []}]}
_EVENT = {
    "type": "object",
    "required": ["user", "type"],
    "properties": {
        name: {"type": [*_JSON_TYPES.get(dtype.base_type(), ["string", "number"]), "null"]}
        for name, dtype in EVENT_SCHEMA.items()
    },
}


class Error(msgspec.Struct):
    error: str


def build_schema() -> Schema:
    types = [Error, *(t for route in ROUTES.values() for t in (route.params, route.reply))]
    types = [each for each in dict.fromkeys(types) if each not in (None, Document)]
    found, components = msgspec.json.schema_components(
        types, schema_hook=lambda _: {"type": "object"}, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, found, strict=True))
    paths: Schema = {}
    for (method, path), route in ROUTES.items():
        paths.setdefault(path, {})[method.lower()] = _operation(method, route, schemas, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tradewind", "version": version("tradewind")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer"},
                "publishable": {"type": "apiKey", "in": "query", "name": "key"},
            },
        },
    }


def _operation(method: str, route: Route, schemas: dict[Any, Schema], components: Schema) -> Schema:
    reply = {"*/*": {}} if route.reply is Document else _json(schemas[route.reply])
    operation: Schema = {
        "operationId": f"{method.lower()}_{route.handler.__name__}",
        "description": inspect.getdoc(route.handler),
        "security": _SECURITY.get(route.access, [{"key": []}]),
        "responses": {
            "200": {"description": "Success", "content": reply},
            "default": {"description": "What went wrong", "content": _json(schemas[Error])},
        },
    }
    if route.params and method == "POST" and not route.body:
        operation["requestBody"] = {"content": _json(schemas[route.params])}
    elif route.params:
        params = components[schemas[route.params]["$ref"].rpartition("/")[2]]
        operation["parameters"] = [
            {"name": name, "in": "query", "required": name in params["required"], "schema": schema}
            for name, schema in params["properties"].items()
        ]
    if route.body is Path:
        operation["requestBody"] = {"content": {"application/octet-stream": {}}}
    elif route.body:
        row = _EVENT if route.path == "/v1/events" else {"type": "object"}
        rows = _json({"oneOf": [row, {"type": "array", "items": row}]})
        operation["requestBody"] = {"content": rows | {"application/x-ndjson": {}}}
    return operation


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
