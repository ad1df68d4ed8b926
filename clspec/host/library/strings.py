"""Strings, as C's arrays of characters and as values."""

from clspec.host.arithmetic import compute
from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.library.registry import c_function, c_method, c_type, function, python_method
from clspec.host.nodes import At
from clspec.host.values import (
    ANY,
    TEXT,
    UNSET,
    Alias,
    Const,
    Object,
    Outside,
    Ref,
    Unknown,
    Value,
    among,
    key_of,
    kind_of,
    spread,
    string,
    unchanged,
)


def text_of(it: Interpreter, value: Value) -> Value:
    """The string that a value is, or that its array of characters holds."""

    def text(one: Value) -> Value:
        holder = one.holder if type(one) is Ref and one.key == 0 else one
        if type(holder) is not Object or holder.shape != "array" or it.memory.read(holder, TEXT) is UNSET:
            return one
        spoiled = among(it.memory.read(holder, key) for key in (ANY, *it.memory.keys(holder)))
        spoiled = UNSET if key_of(spoiled) == 0 else spoiled  # a terminator
        return among(
            (
                it.memory.read(holder, TEXT),
                UNSET if spoiled is UNSET else Unknown("a string that was changed", inputs=[spoiled]),
            )
        )

    return spread(value, text)


def texts(it: Interpreter, call: Invocation) -> list[Value]:
    return [text_of(it, value) for value in call.values]


def _put(it: Interpreter, buffer: Value, text: Value, at: At) -> Value:
    holder = buffer.holder if type(buffer) is Ref and buffer.key == 0 else unchanged(buffer)
    if type(holder) is Object:
        it.store(Ref(holder, TEXT), text, at)
    elif type(holder) is Outside and holder.parent:
        it.store(Ref(holder.parent, holder.key), text, at)
    else:
        it.store(it.memory.item(buffer, Unknown("a position")), Unknown("a string", at, inputs=[text]), at)
    return buffer


@c_function("strcpy strncpy strcpy_s strncpy_s strlcpy", 2)
def _copy(it: Interpreter, call: Invocation) -> Value:
    return _put(it, call.values[0], texts(it, call)[2 if call.name.endswith("_s") and call.values[2:] else 1], call.at)


@c_function("strcat strncat strcat_s strlcat", 2)
def _append(it: Interpreter, call: Invocation) -> Value:
    given = texts(it, call)
    return _put(it, call.values[0], compute("join", (given[0], given[-1 if call.name.endswith("_s") else 1])), call.at)


@c_function("sprintf snprintf _snprintf sprintf_s _snprintf_s g_snprintf", 2)
def _print(it: Interpreter, call: Invocation) -> Value:
    given = texts(it, call)[1:]
    first = next((n for n, value in enumerate(given[:3]) if string(value) is not None), int("n" in call.name[:4]))
    _put(it, call.values[0], compute("percent", given[first:] or given), call.at)
    return Unknown("a length", call.at)


@function("strdup _strdup to_string str lexical_cast", 1, 1)
def _as_text(it: Interpreter, call: Invocation) -> Value:
    return compute("text", texts(it, call))


@c_function("strcmp", 2, 2)
def _compare(it: Interpreter, call: Invocation) -> Value:
    return compute("compare", texts(it, call))


@c_function("strlen", 1, 1)
def _length(it: Interpreter, call: Invocation) -> Value:
    return compute("length", texts(it, call))


@c_function("format", 1)
def _format(it: Interpreter, call: Invocation) -> Value | None:
    return compute("braces", texts(it, call)) if "{" in (string(call.values[0]) or "") else None


@c_type("string string_view String STRING_CLASS QString QByteArray stringstream ostringstream", 0, 1)
def _string(it: Interpreter, call: Invocation) -> Value:
    return (*texts(it, call), Const(""))[0]


def is_text(value: Value) -> bool:
    kind = kind_of(value)
    return "string" in kind.type.name.lower() if kind else not isinstance(value, Object | Ref)


@c_method("c_str str toStdString toUtf8 toLatin1 constData", 0, 0)
@python_method("encode decode strip")
def _itself(_: Interpreter, call: Invocation) -> Value:
    return call.this


@c_method("append assign str clear", 0, 1)
def _change(it: Interpreter, call: Invocation) -> Value | None:
    place = call.receiver and call.receiver.place
    if not is_text(call.this):
        return None
    text = compute("join", [*[call.this] * (call.name == "append"), *texts(it, call), Const("")])
    if place:
        it.store(place, text, call.at)
    return Alias(place) if place else text


@python_method("format")
def _format_with(_: Interpreter, call: Invocation) -> Value | None:
    return None if call.keywords else compute("braces", (call.this, *call.values))
