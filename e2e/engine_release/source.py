"""Works out module-level values from Python source, without running it.

A release imports only beside its own vLLM and torch, which take gigabytes and have to be made to run on a CPU first.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Sub: operator.sub,
}


class UnreadableError(Exception):
    """The source is written in a way that this reader does not follow."""


@dataclass(frozen=True)
class Expression:
    """An expression or a definition, with where it stands. It is evaluated only if its value is asked for."""

    module: str
    node: ast.AST
    arguments: dict[str, "Expression"] = field(default_factory=dict)

    def at(self, node: ast.AST) -> "Expression":
        return Expression(self.module, node, self.arguments)


class Source:
    """The packages in one folder. An instance of a class is a dict of its keyword arguments, each an Expression."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._trees: dict[str, ast.Module] = {}

    def path(self, module: str) -> Path | None:
        base = self.folder.joinpath(*module.split("."))
        return next((it for it in (base / "__init__.py", base.with_suffix(".py")) if it.is_file()), None)

    def modules(self, package: str) -> list[str]:
        files = self.folder.joinpath(*package.split(".")).rglob("*.py")
        names = (".".join(it.relative_to(self.folder).with_suffix("").parts) for it in files)
        return sorted(name.removesuffix(".__init__") for name in names)

    def text(self, module: str) -> str:
        if (path := self.path(module)) is None:
            raise UnreadableError(f"there is no module {module}")
        return path.read_text(encoding="utf-8")

    def tree(self, module: str) -> ast.Module:
        if module not in self._trees:
            self._trees[module] = ast.parse(self.text(module))
        return self._trees[module]

    def find(self, module: str, name: str) -> Expression:
        for node in reversed(self.tree(module).body):
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
                return Expression(module, node)
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    if (alias.asname or alias.name) == name:
                        return self.find(self._imported(module, node), alias.name)
            if value := assignments([node]).get(name):
                return Expression(module, value)
        raise UnreadableError(f"{module} does not define {name}")

    def _imported(self, module: str, node: ast.ImportFrom) -> str:
        if not node.level:
            return node.module or ""
        path = self.path(module)
        parts = [*module.split("."), *(["__init__"] if path and path.stem == "__init__" else [])]
        return ".".join(filter(None, [*parts[: -node.level], node.module]))

    def lineage(self, cls: Expression) -> Iterator[Expression]:
        """The class, then those of its bases that are in this folder."""
        assert isinstance(cls.node, ast.ClassDef)
        yield cls
        for base in cls.node.bases:
            try:
                found = self.find(cls.module, ast.unparse(base))
            except UnreadableError:
                continue
            if isinstance(found.node, ast.ClassDef):
                yield from self.lineage(found)

    def fields(self, cls: Expression, *skipped: str) -> set[str]:
        """Of a dataclass or the like, but for those whose declaration holds one of these texts."""
        return {
            ast.unparse(node.target)
            for each in self.lineage(cls)
            for node in ast.iter_child_nodes(each.node)
            if isinstance(node, ast.AnnAssign)
            if not any(sign in ast.unparse(node) for sign in (": ClassVar", ": InitVar", *skipped))
        }

    def value(self, it: Expression) -> Any:
        def of(node: ast.AST) -> Any:
            return self.value(it.at(node))

        match it.node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.value(it.arguments.get(name) or self.find(it.module, name))
            case ast.ClassDef():
                return it
            case ast.FunctionDef(body=[*_, ast.Return(ast.expr() as result)]):
                # Where a function chooses, its last answer is the usual one.
                local = {name: it.at(node) for name, node in assignments(it.node.body).items()}
                it.arguments.update(local)
                return of(result)
            case ast.Tuple(items) | ast.List(items):
                return [
                    one for item in items for one in (of(item.value) if isinstance(item, ast.Starred) else [of(item)])
                ]
            case ast.Set(items):
                return set(map(of, items))
            case ast.Dict(keys, values):
                entries: dict[Any, Expression] = {}
                for key, item in zip(keys, values, strict=True):
                    entries |= {of(key): it.at(item)} if key else of(item)
                return entries
            case ast.JoinedStr(parts):
                return "".join(str(of(part.value if isinstance(part, ast.FormattedValue) else part)) for part in parts)
            case ast.UnaryOp(ast.USub(), operand):
                return -of(operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](of(left), of(right))
            case ast.Attribute(holder, "__annotations__"):
                return self.fields(of(holder))
            case ast.Attribute(holder, name) if _is_class_name(holder):
                # Taken for a member of an enum.
                return name
            case ast.Attribute(holder, name) if isinstance(instance := of(holder), dict) and name in instance:
                return self.value(instance[name])
            case ast.Subscript(holder, ast.Constant(int(index))):
                return of(holder)[index]
            case ast.Subscript(holder, ast.Slice(ast.Constant(int(start)), None, None)):
                return of(holder)[start:]
            case ast.GeneratorExp(generators=[ast.comprehension(iter=ast.Call(ast.Name("fields"), [cls]), ifs=[])]):
                return self.fields(of(cls))
            case ast.GeneratorExp(element, [ast.comprehension(ast.Name(name), items, ifs=[])]):
                known = (it.at(ast.Constant(item)) for item in of(items))
                return [self.value(Expression(it.module, element, it.arguments | {name: item})) for item in known]
            case ast.Call(ast.Name("frozenset" | "set"), arguments):
                return set(*map(of, arguments))
            case ast.Call(ast.Name("tuple" | "list"), [items]):
                return list(of(items))
            case ast.Call(ast.Name("cast"), [_, inner]):
                return of(inner)
            case ast.Call(ast.Attribute(holder, "values"), []):
                return [self.value(item) for item in of(holder).values()]
            case ast.Call():
                return self._call(it, it.node)
        raise UnreadableError(f"{it.module}: cannot evaluate {ast.unparse(it.node)[:80]}")

    def _call(self, it: Expression, call: ast.Call) -> Any:
        named: dict[str, Expression] = {}
        for keyword in call.keywords:
            named |= {keyword.arg: it.at(keyword.value)} if keyword.arg else self.value(it.at(keyword.value))
        name = ast.unparse(call.func).removeprefix("dataclasses.")
        if name == "replace":
            return self.value(it.at(call.args[0])) | named
        if name == "dict":
            return named
        called = self.find(it.module, name)
        if not isinstance(called.node, ast.FunctionDef):
            return named
        signature = called.node.args
        names = [argument.arg for argument in signature.args]
        defaults = [
            *zip(reversed(names), reversed(signature.defaults), strict=False),
            *zip((argument.arg for argument in signature.kwonlyargs), signature.kw_defaults, strict=True),
        ]
        arguments = {key: called.at(node) for key, node in defaults if node}
        arguments |= dict(zip(names, map(it.at, call.args), strict=False)) | named
        if name == "_upstream_engine_field_map":
            return self._engine_fields(called.module, *map(self.value, map(arguments.__getitem__, _FIELD_MAP)))
        return self.value(Expression(called.module, called.node, arguments))

    def _engine_fields(
        self, module: str, cls: Expression, aliases: dict[str, Expression], exclude: set[str]
    ) -> dict[str, Expression]:
        """As upstream's function of that name: the fields of a vLLM config that EngineArgs also has."""
        known = self.fields(self.find(module, "VllmEngineArgs"))
        own = self.fields(cls, "init=False") - exclude
        names = {name: self.value(aliases[name]) if name in aliases else name for name in own}
        return {name: Expression(module, ast.Constant(key)) for name, key in names.items() if key in known}

    def plain(self, value: Any) -> Any:
        """With all that it holds evaluated."""
        if isinstance(value, Expression):
            return self.plain(self.value(value))
        if isinstance(value, dict):
            return {key: self.plain(item) for key, item in value.items()}
        return sorted(value) if isinstance(value, set) else value


_FIELD_MAP = ("config_cls", "aliases", "exclude")


def _is_class_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id[0].isupper() and not node.id.isupper()


def assignments(body: list[ast.stmt]) -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
                found[name] = value
            case ast.Assign([ast.Tuple(names)], value):
                for at, target in enumerate(names):
                    index = ast.Slice(ast.Constant(at)) if isinstance(target, ast.Starred) else ast.Constant(at)
                    found[ast.unparse(target).removeprefix("*")] = ast.Subscript(value, index)
    return found
