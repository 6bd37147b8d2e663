"""Defaults, presets and overrides, merged and checked before any work."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, get_type_hints

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from cellarbor.errors import CellarborError, unknown_name

_PACKAGE = Path(__file__).parents[1]
#: The ``conf`` folder: inside the package in a wheel, beside ``src`` in a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def _load(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_bytes())


@cache
def defaults() -> dict[str, Any]:
    """Every parameter of the default method. Do not change the result."""
    return {k: v for path in sorted(CONF.glob("base/parameters*.yml")) for k, v in _load(path).items()}


@cache
def presets() -> dict[str, dict[str, Any]]:
    """Method name → how it differs from the defaults. Do not change the result."""
    return _load(CONF / "base" / "presets.yml")


@cache
def _schema() -> TypeAdapter[Any]:
    modules = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
    sections = [module.Section for module in modules if hasattr(module, "Section")]
    fields = {k: v for section in sections for k, v in get_type_hints(section, include_extras=True).items()}
    parameters = TypedDict("parameters", fields)  # type: ignore[misc]
    return TypeAdapter(with_config(ConfigDict(strict=True, extra="forbid"))(parameters))


def _names(tree: Mapping[str, Any], prefix: str = "") -> list[str]:
    """The dotted names of all parameters and sections."""
    below = (_names(value, f"{prefix}{key}.") for key, value in tree.items() if isinstance(value, dict))
    return [*(prefix + str(key) for key in tree), *(name for names in below for name in names)]


def _merge(target: dict[str, Any], changes: Mapping[str, Any], prefix: str = "") -> None:
    """Apply nested or dotted ``changes``. A section that is empty by default takes any keys."""
    for dotted, value in changes.items():
        key, _, rest = str(dotted).partition(".")
        value = {rest: value} if rest else value
        if key not in target:
            name = prefix + str(dotted)
            raise unknown_name("parameter", name, _names(defaults()))
        current = target[key]
        if isinstance(current, dict) and current and isinstance(value, Mapping):
            _merge(current, value, f"{prefix}{key}.")
        else:
            target[key] = _plain(value)


def _plain(value: Any) -> Any:
    """``value`` as YAML would give it: callers of the API pass paths, tuples and numpy numbers."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Path):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value


def resolve(method: str = "default", overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The name and all parameters of ``method``, with ``overrides`` given as nested dicts or dotted names."""
    if method not in presets():
        raise unknown_name("method", method, presets())
    merged = deepcopy(defaults())
    _merge(merged, presets()[method])
    _merge(merged, overrides or {})
    try:
        return {"method": method, **_schema().validate_python(merged)}
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        raise CellarborError(f"The parameter {name} cannot be {first['input']!r}: {first['msg']}.") from None
