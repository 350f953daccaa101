"""Prints the gateway's OpenAPI description: every public call from the protos, and the routes beside them."""

import json
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from tools.protos import CHECKOUT, PACKAGE, Protos
from voxtune.v1 import limits_pb2
from voxtune_common.serving.access import scopes_of
from voxtune_gateway import downloads
from voxtune_gateway.calls import JSON, JSON_LINES
from voxtune_gateway.openai_api import speech, transcriptions
from voxtune_gateway.upstream import METHODS

Schema = dict[str, Any]
TEXT, BINARY = {"type": "string"}, {"type": "string", "format": "binary"}
SCALARS: dict[int, Schema] = {
    Field.TYPE_STRING: TEXT,
    Field.TYPE_BYTES: {"type": "string", "format": "byte"},
    Field.TYPE_BOOL: {"type": "boolean"},
    Field.TYPE_INT32: {"type": "integer", "format": "int32"},
    Field.TYPE_UINT32: {"type": "integer", "format": "int64"},
    Field.TYPE_INT64: {"type": "string", "format": "int64"},
    Field.TYPE_FLOAT: {"type": "number", "format": "float"},
    Field.TYPE_DOUBLE: {"type": "number", "format": "double"},
}
WELL_KNOWN: dict[str, Schema] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Duration": TEXT,
    "Struct": {"type": "object"},
    "Empty": {"type": "object"},
}


class Description:
    def __init__(self, protos: Protos) -> None:
        self._protos = protos
        self.schemas: dict[str, Schema] = {"Error": _object(code=TEXT, message=TEXT)}

    def call(self, method: Any, path: str) -> Schema:
        request, response = self._message(method.input_type), self._message(method.output_type)
        taken = [JSON, JSON_LINES] if method.client_streaming else [JSON]
        scopes = ", ".join([*scopes_of(path), "all"])
        about = f"{_text(self._protos.method_comments[path])} Scopes: {scopes}.".strip()
        operation = _operation(
            about, {JSON_LINES if method.server_streaming else JSON: response}, dict.fromkeys(taken, request)
        )
        return {"post": {"operationId": method.name, "tags": [method.containing_service.name], **operation}}

    def _message(self, message: Any) -> Schema:
        if not f".{message.full_name}".startswith(PACKAGE):
            return WELL_KNOWN[message.name]
        if message.name not in self.schemas:
            schema = self.schemas[message.name] = _object()
            for field, comment in zip(
                message.fields, self._protos.field_comments[f".{message.full_name}"], strict=True
            ):
                schema["properties"][field.json_name] = self._field(field) | (
                    {"description": _text(comment)} if comment else {}
                )
        return {"$ref": f"#/components/schemas/{message.name}"}

    def _field(self, field: Any) -> Schema:
        if field.message_type and field.message_type.GetOptions().map_entry:
            return {"type": "object", "additionalProperties": self._field(field.message_type.fields_by_name["value"])}
        if field.enum_type:
            one = TEXT | {"enum": [value.name for value in field.enum_type.values]}
        else:
            one = self._message(field.message_type) if field.message_type else SCALARS[field.type] | _limits(field)
        return {"type": "array", "items": one} if field.is_repeated else one


def other_routes() -> Schema:
    anything, uploaded = {"application/octet-stream": BINARY}, {JSON: _object(sha256=TEXT, sizeBytes=TEXT)}
    form = transcriptions.Fields.model_json_schema()
    form["properties"]["file"] = BINARY
    spoken = speech.Fields.model_json_schema()
    spoken["properties"]["voice"] = {"anyOf": [TEXT, spoken.pop("$defs")["Voice"]]}
    offset = {"name": "offset", "in": "query", "schema": {"type": "integer"}}
    heard = {JSON: _object(text=TEXT), "text/plain": TEXT, "text/event-stream": TEXT}
    paths: Schema = {
        "/files/uploads": {"post": _operation("Uploads a file.", uploaded, anything)},
        "/files/uploads/{sha256}": {
            "get": _operation(
                "Where an upload goes on.", {JSON: _object(complete={"type": "boolean"}, offset={"type": "integer"})}
            ),
            "put": _operation("Uploads a file from the offset to its end.", uploaded, anything)
            | {"parameters": [offset]},
        },
        **{route.path_format: {"get": _operation("Downloads it.", anything)} for route in downloads.ROUTES},
        "/v1/models": {"get": _operation("The project's models, as OpenAI lists them.", {JSON: _object()})},
        "/v1/models/{name}": {"get": _operation("One model, by its id or name.", {JSON: _object()})},
        "/v1/audio/speech": {"post": _operation("Speaks a text.", {"audio/*": BINARY}, {JSON: spoken})},
        "/v1/audio/transcriptions": {"post": _operation("Transcribes a file.", heard, {"multipart/form-data": form})},
    }
    for path, item in paths.items():
        if names := [part.partition("}")[0] for part in path.split("{")[1:]]:
            item["parameters"] = [{"name": name, "in": "path", "required": True, "schema": TEXT} for name in names]
    return paths


def _limits(field: Any) -> Schema:
    names = (
        {"max_length": "maxLength"} if SCALARS[field.type]["type"] == "string" else {"min": "minimum", "max": "maximum"}
    )
    given = field.GetOptions().Extensions[limits_pb2.limits].ListFields()
    return {names[limit.name]: value for limit, value in given if limit.name in names}


def _operation(about: str, answers: Schema, takes: Schema | None = None) -> Schema:
    def content(schemas: Schema) -> Schema:
        return {"content": {kind: {"schema": schema} for kind, schema in schemas.items()}}

    responses = {
        "200": {"description": "Done.", **content(answers)},
        "default": {"$ref": "#/components/responses/Error"},
    }
    return {"description": about, **({"requestBody": content(takes)} if takes else {}), "responses": responses}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _text(comment: str) -> str:
    return " ".join(comment.split())


def _in_lines(value: Any, depth: int = 0) -> str:
    """A line for each path and each schema, so that a change makes a short diff."""
    if not isinstance(value, dict) or "type" in value or "parameters" in value or value.keys() & {"get", "post"}:
        return json.dumps(value, ensure_ascii=False)
    lines = (f"{' ' * (depth + 1)}{json.dumps(key)}: {_in_lines(each, depth + 1)}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{' ' * depth}}}"


def main() -> None:
    description = Description(Protos(CHECKOUT / "proto"))
    paths = {method.path: description.call(method.descriptor, method.path) for method in METHODS.values()}
    error = {"description": "Refused or failed. The routes under /v1 have this within `error`."}
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "Voxtune", "version": "v1"},
        "security": [{"key": []}],
        "paths": paths | other_routes(),
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": error | {"content": {JSON: {"schema": {"$ref": "#/components/schemas/Error"}}}}},
            "schemas": dict(sorted(description.schemas.items())),
        },
    }
    print(_in_lines(whole))


if __name__ == "__main__":
    main()
