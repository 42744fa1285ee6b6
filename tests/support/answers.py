"""GraphQL's answers, in a form that is pleasant to assert on."""

import json


class Data(dict):
    """A dict whose keys are also attributes. A key wins over a method, so `page.items` is the field."""

    def __getattribute__(self, name):
        return self[name] if name in self else super().__getattribute__(name)


class Refused(AssertionError):
    """An answer's first error. `errors` has them all, and `data` what came with them."""

    def __init__(self, errors, data=None):
        super().__init__(json.dumps(plain(errors), indent=2))
        self.errors = errors
        self.data = data
        self.message = errors[0]["message"]
        self.path = errors[0].get("path")
        self.extensions = errors[0].get("extensions", Data())
        self.code = self.extensions.get("code")
        self.fields = self.extensions.get("fields", Data())


def decode(text):
    return json.loads(text, object_hook=Data)


def encode(value):
    return json.dumps(plain(value), default=str)


def plain(value):
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in value}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def value_of(answer):
    """The single root field's value, or all the data where there are several."""
    if answer.get("errors"):
        raise Refused(answer["errors"], answer.get("data"))
    data = answer["data"]
    return data[next(iter(data))] if len(data) == 1 else data
