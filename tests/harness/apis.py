"""Generated OpenAPI documents and GraphQL schemas."""

import itertools

from .result import Json


def nouns(count: int) -> list[str]:
    """Made-up words, so that each names one resource and no synonym can match it."""
    syllables = [consonant + vowel for consonant in "bdgkmvz" for vowel in "aou"]
    return ["".join(parts) + "x" for parts in itertools.islice(itertools.product(syllables, repeat=3), count)]


def openapi(names: list[str], details: int = 20) -> Json:
    """Four operations for each name. The schemas refer to each other in one ring."""
    paths: Json = {}
    schemas: Json = {}
    for name, following in zip(names, names[1:] + names[:1], strict=True):
        content = {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}}
        common = {"tags": [name], "responses": {"200": {"description": "OK", **content}}}
        paths[f"/{name}"] = {
            "get": {"summary": f"List every {name}", **common},
            "post": {"summary": f"Create a {name}", "requestBody": content, **common},
        }
        paths[f"/{name}/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": {"summary": f"Get a {name}", **common},
            "delete": {"summary": f"Delete a {name}", **common},
        }
        fields: Json = {f"field{n}": {"type": "string", "description": f"Detail {n} of it."} for n in range(details)}
        fields |= {f"{name}_key": {"type": "string"}, "next": {"$ref": f"#/components/schemas/{following}"}}
        schemas[name] = {"type": "object", "required": [f"{name}_key"], "properties": fields}
    return {"openapi": "3.0.3", "info": {"title": "Large"}, "paths": paths, "components": {"schemas": schemas}}


def graphql(names: list[str], details: int = 20) -> str:
    """Three root fields for each name. The types refer to each other in one ring."""
    fields = " ".join(f'"Detail {n} of it." field{n}: String' for n in range(details))
    types, queries, mutations = [], [], []
    for name, following in zip(names, names[1:] + names[:1], strict=True):
        title = name.title()
        types.append(f"type {title} {{ id: ID! next: {following.title()} {fields} }}")
        types.append(f"input {title}Input {{ {name}_key: String! {fields} }}")
        queries.append(f"{name}(id: ID!): {title}")
        mutations.append(f"create{title}(input: {title}Input!): {title} delete{title}(id: ID!): Boolean")
    return "\n".join([*types, f"type Query {{ {' '.join(queries)} }}", f"type Mutation {{ {' '.join(mutations)} }}"])
