from graphql import build_schema, is_introspection_type, is_specified_scalar_type

from graph.schema import schema


def described_parts():
    for type in build_schema(schema.as_str()).type_map.values():
        if is_introspection_type(type) or is_specified_scalar_type(type):
            continue
        yield type.name, type
        for name, field in getattr(type, "fields", {}).items():
            yield f"{type.name}.{name}", field
            for argument_name, argument in getattr(field, "args", {}).items():
                yield f"{type.name}.{name}({argument_name}:)", argument


def test_every_type_field_and_argument_has_a_description():
    assert [place for place, part in described_parts() if not (part.description or "").strip()] == []
