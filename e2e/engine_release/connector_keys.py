"""Finds the keys of a connector's `extra` that a pipeline's code, or a connector's class, reads."""

import ast
import re
from collections.abc import Iterable, Iterator

from e2e.engine_release.source import Source

MODELS = "vllm_omni.model_executor.models"
PROCESSORS = "vllm_omni.model_executor.stage_input_processors"
_FROM = re.compile(r"^ *from (vllm_omni\.model_executor\.[\w.]+) import", re.MULTILINE)
_HAS_THE_CONFIG = re.compile(r"stage_connector_config|_connector_extra|_extra_config")
_EXTRA = re.compile(r"(\w*_)?extra(_cfg|_config)?|(\w*graph_)?cfg")
_KEY = re.compile(r"[a-z][a-z0-9_]*")
_NOT_KEYS = {"extra", "stage_connector_config", "model_config", "connector", "config"}


class ConnectorKeys:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._imports: dict[str, list[str]] = {}
        self._keys: dict[str, set[str]] = {}

    def code_of(self, modules: Iterable[str]) -> set[str]:
        """These modules, the rest of their models' packages, and the models and processors that those import."""
        found: set[str] = set()
        waiting = [it for module in modules for it in self._with_siblings(module)]
        while waiting:
            if (module := waiting.pop()) not in found and self._source.path(module):
                found.add(module)
                if module not in self._imports:
                    names = _FROM.findall(self._source.text(module))
                    self._imports[module] = [it for it in names if it.startswith((f"{MODELS}.", f"{PROCESSORS}."))]
                waiting += self._imports[module]
        return found

    def _with_siblings(self, module: str) -> list[str]:
        if not module.startswith(f"{MODELS}."):
            return [module]
        return self._source.modules(".".join(module.split(".")[: MODELS.count(".") + 2]))

    def of_pipeline(self, modules: Iterable[str]) -> list[str]:
        code = self.code_of(modules)
        for module in code - self._keys.keys():
            reads = module.startswith(PROCESSORS) or _HAS_THE_CONFIG.search(self._source.text(module))
            self._keys[module] = keys_read(self._source.tree(module), _EXTRA) if reads else set()
        return sorted({key for module in code for key in self._keys[module]})


def keys_read(tree: ast.AST, holder: re.Pattern[str]) -> set[str]:
    """Text that is looked up in a map with such a name, or given to a function along with it or that uses it."""

    def is_holder(node: ast.AST) -> bool:
        return bool(holder.fullmatch(_last_name(node.func if isinstance(node, ast.Call) else node)))

    def lookups(within: ast.AST) -> Iterator[ast.expr]:
        for node in ast.walk(within):
            match node:
                case ast.Subscript(where, key) | ast.Compare(key, [ast.In()], [where]) if is_holder(where):
                    yield key
                case ast.Call(ast.Attribute(where, "get" | "pop"), [key, *_]) if is_holder(where):
                    yield key
                case ast.Call(function, arguments) if _last_name(function) in getters or any(map(is_holder, arguments)):
                    yield from arguments

    getters: set[str] = set()
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    getters = {
        function.name
        for function in functions
        if (own := {argument.arg for argument in function.args.args if argument.arg.endswith(("key", "name"))})
        if any(_last_name(key) in own for key in lookups(function))
    }
    texts = {key.value for key in lookups(tree) if isinstance(key, ast.Constant) and isinstance(key.value, str)}
    return set(filter(_KEY.fullmatch, texts)) - _NOT_KEYS


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
